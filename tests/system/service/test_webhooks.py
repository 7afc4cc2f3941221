import json

import pytest
from standardwebhooks import Webhook

from goalgraph import Client, GoalFailed, InvalidInput
from goalgraph_orchestrator.reporting.sender import PAUSES_SECONDS
from goalgraph_orchestrator.service import check_settings
from goalgraph_shared.settings import Settings
from tests.support import echo_task, eventually, tool_task
from tests.system.service.receivers import Receiver
from tests.system.service.shared import SECRET, plan


@pytest.fixture
def hooked(shared):
    yield shared.client_of("hooked")
    shared.webhook.answer = lambda body: (200, {})


def unsent(service, goal):
    return service.sql("SELECT tries FROM deliveries WHERE goal_id = :goal", goal=goal.id)


def test_a_goal_that_waits_and_then_ends_is_reported_twice_with_its_labels(shared, hooked):
    other = shared.run(echo_task("a"))
    goal = hooked.submit(plan=plan(tool_task("pay", "charge", args={"cents": 1})), labels={"order": "é 7"})
    eventually(lambda: shared.webhook.about(goal))
    hooked.approve(hooked.requests(goal.id)[0].id)
    eventually(lambda: len(shared.webhook.about(goal)) == 2 and not unsent(shared, goal))
    waiting, ended = (Webhook(SECRET).verify(body, headers) for headers, body in shared.webhook.about(goal))
    assert (waiting["type"], waiting["data"]["reason"]["code"]) == ("goal.waiting", "needs_person")
    assert (ended["type"], ended["data"]["id"], ended["data"]["labels"]) == ("goal.succeeded", goal.id, goal.labels)
    assert shared.webhook.about(other) == []
    assert SECRET not in shared.deployment.worker_environment.values()


def test_a_refused_message_is_sent_again_with_the_same_id_and_a_redirect_is_not_followed(shared, hooked):
    with Receiver() as elsewhere:
        answers = iter([(307, {"Location": elsewhere.url})])
        shared.webhook.answer = lambda body: next(answers, (204, {}))
        goal = hooked.submit(plan=plan(tool_task("a", "crash")))
        eventually(lambda: len(shared.webhook.about(goal)) == 2 and not unsent(shared, goal))
        assert elsewhere.connections == 0
    (first, body), (second, _) = shared.webhook.about(goal)
    assert first["webhook-id"] == second["webhook-id"]
    assert json.loads(body)["data"]["state"] == "failed"


def test_a_receiver_can_say_that_it_is_gone_or_when_to_come_again(shared, hooked):
    shared.webhook.answer = lambda body: (410, {})
    gone = hooked.submit(plan=plan(echo_task("a"))).wait()
    eventually(lambda: not unsent(shared, gone))
    shared.webhook.answer = lambda body: (429, {"Retry-After": "7200"})
    later = hooked.submit(plan=plan(echo_task("a"))).wait()
    query = "SELECT due_at FROM deliveries WHERE goal_id = :goal AND tries = 1"
    [[due_at]] = eventually(lambda: shared.sql(query, goal=later.id))
    assert len(shared.webhook.about(gone)) == 1
    assert due_at >= later.ended_at.timestamp() + 7_200
    hooked.delete(later.id)


def test_a_message_is_stored_with_the_goals_end_and_given_up_after_the_last_try(shared, hooked):
    shared.webhook.answer = lambda body: (500, {})
    goal = hooked.submit(plan=plan(echo_task("a"))).wait()
    assert unsent(shared, goal)

    def hurry():
        last = len(PAUSES_SECONDS)
        shared.sql("UPDATE deliveries SET due_at = 0, tries = :last WHERE tries BETWEEN 1 AND :last - 1", last=last)
        return not unsent(shared, goal)

    eventually(hurry)
    assert '"outcome": "abandoned"' in shared.logs()


def test_two_replicas_send_each_message_once(shared, hooked):
    with shared.replica() as url, Client(url, hooked.key) as second:
        clients = [hooked, second] * 15
        goals = [client.submit(plan=plan(echo_task("a", role="tester", approval=True))) for client in clients]
        for client, goal in zip(clients, goals, strict=True):
            with pytest.raises(GoalFailed):
                client.cancel(goal.id).wait()
        eventually(lambda: not shared.sql("SELECT 1 FROM deliveries"))
    for goal in goals:
        types = sorted(json.loads(body)["type"] for _, body in shared.webhook.about(goal))
        assert types == ["goal.cancelled", "goal.waiting"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "set GOALGRAPH_WEBHOOKS__APP__SECRET"),
        ({"secret": "not base64!"}, "at least 24 bytes in base64"),
        ({"secret": "whsec_c2hvcnQ="}, "at least 24 bytes in base64"),
        ({"secret": SECRET, "tenant": "defualt"}, "did you mean 'default'"),
    ],
)
def test_serve_refuses_a_webhook_that_could_not_work(given, message):
    with pytest.raises(InvalidInput, match=message):
        check_settings(Settings(broker_url="redis://unused", webhooks={"app": {"url": "http://127.0.0.1/", **given}}))


def test_a_message_counts_what_was_undone_and_what_still_stands(shared, hooked):
    paid = tool_task("paid", "refund", args={"cents": 5})
    booked = tool_task("booked", "book", args={"room": "a"})
    goal = hooked.submit(plan=plan(paid, booked, tool_task("last", "fail_if", needs=["paid", "booked"])))
    [(_, body)] = eventually(lambda: shared.webhook.about(goal))
    assert json.loads(body)["data"]["effects"] == {"done": {"refund": 1}, "undone": {"book": 1}}
