"""No irreversible call twice, and effects that are undone, counted from the tools' own log."""

import httpx2
import pytest

from goalgraph.testing import call, finish, propose
from tests.support import Service, agent_task, echo_task, eventually, lend, tool_task


@pytest.fixture(scope="module")
def short_leases():
    with Service(lease_seconds=2) as service:
        yield service


@pytest.fixture
def service(short_leases):
    yield from lend(short_leases)


def book(name, room, **fields):
    return tool_task(name, "book", args={"room": room, **fields.pop("args", {})}, **fields)


def rooms(service, goal, tool):
    return [each["room"] for each in service.calls(goal, tool)]


def test_a_list_that_shifts_calls_only_for_what_it_adds_and_undoes_what_it_drops(service):
    goal = service.run(echo_task("list", ["ada", "bob", "cy"]), book("each", "${item}", for_each="${list}"))
    service.settle(service.client.retry(goal.id, from_task="list", output=["bob", "ada"]))
    goal = service.settle(service.client.retry(goal.id, from_task="list", output=["abe", "ada", "bob"]))
    assert (goal.state, sorted(rooms(service, goal, "book"))) == ("succeeded", ["abe", "ada", "bob", "cy"])
    assert rooms(service, goal, "release") == ["cy"]
    assert [each["reference"] for each in goal.result["each"]] == ["for abe", "for ada", "for bob"]


def test_a_doubled_call_is_made_once_however_it_is_spelled(service):
    doubled = call("book", room="a") + call("book", room="a") + call("book", nights=1.0, room="a")
    service.model.on_task("Book", doubled, finish("booked"))
    goal = service.run(agent_task("a", "Book it"))
    assert (goal.state, rooms(service, goal, "book")) == ("succeeded", ["a"])
    assert "already been made" in service.model.calls[-1].last


def test_rejecting_one_of_an_agents_calls_lets_it_go_on_with_the_others(service):
    service.model.on_task("Settle", call("charge", cents=9) + call("refund", cents=1), finish("refunded only"))
    goal = service.run(agent_task("a", "Settle it"))
    [request] = service.client.requests(goal.id)
    service.client.reject(request.id, note="she has paid")
    goal = service.settle(goal)
    assert (goal.state, [each["tool"] for each in service.calls(goal)]) == ("succeeded", ["refund"])
    assert "she has paid" in service.model.calls[-1].text and "she has paid" in goal.caveats[0]


def test_a_call_that_outlives_a_cancellation_by_several_leases_is_not_sent_again(service):
    goal = service.submit(book("a", "a", args={"gate": "slow"}), undo=False)
    eventually(lambda: service.calls(goal, "book"))
    service.client.cancel(goal.id)
    service.client.retry(goal.id)
    first = eventually(lambda: service.client.get(goal.id).waits)[0]
    # The wait is put off each time that the worker says that the call still runs.
    eventually(lambda: (service.client.get(goal.id).waits[0].until - first.until).total_seconds() > 2)
    service.open_gate("slow")
    goal = service.settle(goal)
    assert (goal.state, rooms(service, goal, "book")) == ("succeeded", ["a"])


def test_a_gateway_that_fails_after_the_effect_leads_to_reconcile(service):
    goal = service.run(book("a", "gateway"))
    assert (goal.result, rooms(service, goal, "book")) == ({"a": {"reference": "for gateway"}}, ["gateway"])


def test_a_payment_behind_a_deferred_call_is_not_made_once_the_goal_was_steered(service):
    service.model.on_goal("Make the film", propose(agent_task("a", "Render and pay"), result="${a}"))
    both = call("shoot") + call("refund", cents=5)
    service.model.on_task("Render and pay", lambda asked: finish("no payment") if "Do not pay" in asked.text else both)
    goal = service.client.submit("Make the film")
    eventually(lambda: service.client.get(goal.id).waits)
    service.client.steer(goal.id, "Do not pay")
    eventually(lambda: service.client.get(goal.id).revision == 2)
    httpx2.post(service.calls(goal, "shoot")[0]["url"], json={"result": "film"}).raise_for_status()
    assert (service.settle(goal).result, service.calls(goal, "refund")) == ("no payment", [])


def test_a_failed_goal_undoes_its_effects_and_a_retry_makes_them_anew(service):
    last = tool_task("c", "fail_if", args={"until_gate": "mended"}, needs=["b"])
    goal = service.run(book("a", "first"), book("b", "second", needs=["a"]), last)
    assert (goal.state, [each.state for each in goal.effects]) == ("failed", ["undone", "undone"])
    assert [each["reference"] for each in service.calls(goal, "release")] == ["for second", "for first"]
    service.open_gate("mended")
    goal = service.settle(service.client.retry(goal.id))
    assert (goal.state, len({each["key"] for each in service.calls(goal, "book")})) == ("succeeded", 4)


def test_an_undo_is_retried_with_one_key_and_then_goes_to_a_person(service):
    goal = service.run(book("a", "stuck"), tool_task("b", "fail_if", needs=["a"]))
    [request] = service.client.requests(goal.id)
    assert (request.kind, request.detail["args"], request.detail["defaults"]["nights"]) == (
        "undo",
        {"room": "stuck"},
        1,
    )
    service.open_gate("stuck")
    service.client.approve(request.id)
    goal = service.settle(goal)
    assert (goal.state, goal.effects[0].state, goal.reason.code) == ("failed", "undone", "tool_error")
    assert len({each["key"] for each in service.calls(goal, "release")}) == 1


def test_a_refresh_makes_anew_what_was_undone(service):
    goal = service.run(book("a", "a"), tool_task("b", "fail_if", args={"until_gate": "mended"}, needs=["a"]))
    service.open_gate("mended")
    refreshed = service.settle(service.client.refresh(goal.id))
    assert (refreshed.state, rooms(service, refreshed, "book")) == ("succeeded", ["a"])


def test_a_follow_up_is_told_of_the_effects_of_a_cancelled_goal(service):
    goal = service.run(tool_task("a", "refund", args={"cents": 4200}), echo_task("b", needs=["a"], approval=True))
    service.client.cancel(goal.id)
    service.model.on_task("Go on", finish("done"))
    service.run(agent_task("a", "Go on"), follows=goal.id)
    assert "refunded 4200" in service.model.calls[-1].text


def test_a_follow_up_that_was_queued_behind_a_rejection_asks_before_an_irreversible_call(service):
    goal = service.run(tool_task("a", "charge", args={"cents": 1}))
    follow_up = service.submit(tool_task("a", "refund", args={"cents": 1}), follows=goal.id)
    service.client.reject(service.client.requests(goal.id)[0].id)
    assert (service.settle(follow_up).state, service.calls(follow_up)) == ("waiting", [])
    assert "rejected" in service.client.requests(follow_up.id)[0].message
