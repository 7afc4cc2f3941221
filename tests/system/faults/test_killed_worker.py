"""One worker is killed while it holds a task of every kind."""

from types import SimpleNamespace

import pytest

from goalgraph.testing import call
from tests.support import agent_task, echo_task, eventually, lend, tool_task

GATE = "kill"


@pytest.fixture(scope="module")
def service(breakable_service):
    yield from lend(breakable_service)


@pytest.fixture(scope="module")
def goals(service):
    service.model.on_task(
        "Keep notes",
        call("write_file", path="notes.txt", content="written before"),
        call("refund", cents=5),
        call("echo", gate=GATE),
        call("read_file", path="notes.txt"),
        lambda asked: asked.last,
    )

    def submit(tool, options=None, **args):
        return service.submit(tool_task("a", tool, args={"gate": GATE, **args}), result="${a}", **options or {})

    goals = SimpleNamespace(
        agent=service.submit(agent_task("a", "Keep notes", writes=["*"]), result="${a}"),
        no_retries=service.submit(echo_task("a", 1, gate=GATE, retries=0)),
        limited=service.submit(*(echo_task(name, gate=GATE, role="alone") for name in "ab")),
        idempotent=submit("upsert"),
        made=submit("transfer", {"budget": {"tool_calls": 1}}, is_early=True),
        not_made=submit("transfer", is_early=False),
        unattended=submit("refund", {"unattended": True}, cents=1),
        **{name: submit("refund", cents=1) for name in ("answered", "approved", "rejected")},
    )
    eventually(lambda: service.calls(goals.agent, "echo") and all(map(service.calls, vars(goals).values())), 90)
    with service.stopped("workers.1"):
        service.open_gate(GATE)
    return goals


def the_request(service, goal):
    assert service.settle(goal).state == "waiting"
    [request] = service.client.requests(goal.id)
    assert (request.kind, request.task, request.detail["tool"]) == ("effect", "a", "refund")
    assert [effect.state for effect in service.client.get(goal.id).effects] == ["unknown"]
    assert len(service.calls(goal)) == 1
    return request


def test_an_agent_resumes_with_its_files_and_repeats_no_recorded_call(service, goals):
    goal = service.settle(goals.agent)
    assert "written before" in goal.result
    assert [each.path for each in goal.files] == ["notes.txt"]
    assert [asked.turn for asked in service.model.calls] == [0, 1, 2, 3, 4]
    assert [each["tool"] for each in service.calls(goal)] == ["refund", "echo", "echo"]
    assert service.outcomes(goal, "a") == ["lost", "succeeded"]


def test_a_death_uses_up_no_retry(service, goals):
    assert service.settle(goals.no_retries).state == "succeeded"


def test_the_only_slot_of_a_limited_role_is_freed(service, goals):
    assert service.settle(goals.limited).state == "succeeded"


def test_an_idempotent_call_is_repeated_with_the_same_key(service, goals):
    goal = service.settle(goals.idempotent)
    [effect] = goal.effects
    assert (goal.result, [each["key"] for each in service.calls(goal)]) == ("stored", [effect.key, effect.key])


def test_a_reconcile_function_that_finds_the_call_gives_its_result_at_no_cost(service, goals):
    goal = service.settle(goals.made)
    assert (goal.result, len(service.calls(goal, "transfer")), goal.usage.tool_calls) == ("found", 1, 1)


def test_a_reconcile_function_that_finds_nothing_lets_the_call_be_made(service, goals):
    goal = service.settle(goals.not_made)
    assert (goal.result, len(service.calls(goal, "transfer"))) == ("made", 1)


def test_a_person_says_that_an_unknown_effect_happened(service, goals):
    service.client.answer(the_request(service, goals.answered).id, result={"receipt": 7})
    goal = service.settle(goals.answered)
    assert (goal.result, len(service.calls(goal)), goal.effects[0].state) == ({"receipt": 7}, 1, "done")


def test_a_person_says_that_an_unknown_effect_did_not_happen(service, goals):
    service.client.approve(the_request(service, goals.approved).id)
    goal = service.settle(goals.approved)
    assert (goal.result, len(service.calls(goal))) == ("refunded 1", 2)


def test_a_person_fails_the_task_of_an_unknown_effect_and_a_retry_asks_again(service, goals):
    service.client.reject(the_request(service, goals.rejected).id)
    goal = service.settle(goals.rejected)
    assert (goal.state, goal.reason.code, goal.effects[0].state) == ("failed", "unknown_effect", "unknown")
    the_request(service, service.client.retry(goal.id))


def test_an_unattended_goal_fails_on_an_unknown_effect(service, goals):
    goal = service.settle(goals.unattended)
    assert (goal.state, goal.reason.code, len(service.calls(goal))) == ("failed", "unknown_effect", 1)
