"""Models and tools that fail, hang or are cancelled."""

import threading

import pytest
import redis

from goalgraph.testing import HttpFault, Reply, call
from tests.support import agent_task, echo_task, eventually, tool_task


@pytest.fixture(autouse=True)
def _no_model_is_known_to_be_down(service):
    with redis.Redis.from_url(service.deployment.addresses.broker_url) as client:
        for key in client.keys("goalgraph:outage:*"):
            client.delete(key)


@pytest.fixture
def hang():
    """A reply that never comes."""
    over = threading.Event()
    yield lambda _: over.wait(170) and "too late"
    over.set()


def in_turn(*replies):
    """One reply a request, whichever turn it is for."""
    remaining = iter(replies)
    return lambda _: next(remaining)


def ask(service, *replies, **fields):
    service.model.on_task("Answer", *replies)
    return service.submit(agent_task("a", "Answer", **fields), result="${a}")


def test_a_short_retry_after_is_waited_out_in_the_slot_and_costs_nothing(service):
    goal = service.settle(ask(service, in_turn(HttpFault(429, retry_after_seconds=0.2), HttpFault(503), "fine")))
    assert (goal.result, len(service.model.calls), goal.usage.model_calls) == ("fine", 3, 1)
    assert service.outcomes(goal, "a") == ["succeeded"]


def test_a_long_retry_after_gives_the_slot_back_and_can_be_cancelled(service):
    goal = ask(service, HttpFault(429, retry_after_seconds=600))
    eventually(lambda: service.states(goal) == {"a": "delayed"})
    goal = service.client.cancel(goal.id)
    assert (goal.state, len(service.model.calls), goal.usage.tokens) == ("cancelled", 1, 0)


def test_a_reply_without_usage_is_charged_its_whole_reservation(service):
    goal = service.settle(ask(service, Reply("fine", reports_usage=False)))
    assert goal.result == "fine" and goal.usage.tokens > 4_096 + service.model.calls[0].tokens


def test_json_that_was_cut_short_goes_back_to_the_model(service):
    goal = service.settle(ask(service, Reply(calls=[("refund", '{"cents": 1')]), lambda asked: asked.last))
    assert "cannot be read" in goal.result and service.calls(goal) == []


def test_history_is_shortened_to_fit_and_keeps_the_contract_and_the_decisions(service):
    def answer(asked):
        return HttpFault(400, "too long", "context_length_exceeded") if len(asked.text) > 30_000 else "fits"

    first = Reply("I decided on metric units.") + call("long_text", letter="x")
    goal = service.settle(ask(service, first, call("long_text", letter="y"), answer, checks=[{"expr": "output != ''"}]))
    last = service.model.calls[-1].text
    assert goal.result == "fits"
    assert all(text in last for text in ("Answer", "output != ''", "metric units", "Shortened to fit"))


def test_a_fallback_answers_for_a_model_that_refuses(service):
    reply = {"first": HttpFault(429, retry_after_seconds=600), "spare": "by the spare"}
    goal = service.settle(ask(service, lambda asked: reply[asked.body["model"]], role="hedged"))
    assert (goal.result, goal.usage.model_calls) == ("by the spare", 1)


def test_a_fallback_answers_for_a_model_that_hangs_and_both_calls_are_charged(service, hang):
    goal = ask(service, lambda asked: hang(asked) if asked.body["model"] == "first" else "by the spare", role="hedged")
    goal = service.settle(goal)
    assert (goal.result, goal.usage.model_calls, service.outcomes(goal, "a")) == ("by the spare", 2, ["succeeded"])


def test_the_deadline_reaches_a_model_call_and_an_async_tool(service, hang):
    service.settle(ask(service, "warm"))  # A process's first model call loads the model's client.
    agent = ask(service, hang, timeout_seconds=2)
    tool = service.submit(tool_task("a", "nap", args={"seconds": 600}, timeout_seconds=0.5))
    assert [service.settle(each).reason.code for each in (agent, tool)] == ["timeout", "timeout"]
    assert service.calls(tool, "nap cancelled")
    assert service.client.get(agent.id).usage.model_calls == 1


def test_cancelling_reaches_running_calls_and_the_goal_lists_its_effects(service, hang):
    service.model.on_task("Answer", hang)
    goal = service.submit(
        tool_task("paid", "refund", args={"cents": 1}),
        tool_task("asleep", "nap", args={"seconds": 600}, needs=["paid"]),
        agent_task("asking", "Answer"),
        echo_task("later", needs=["asleep", "asking"]),
    )
    eventually(lambda: service.calls(goal, "nap") and service.model.calls)
    goal = service.client.cancel(goal.id)
    assert [(effect.tool, effect.state) for effect in goal.effects] == [("refund", "done")]
    eventually(lambda: service.calls(goal, "nap cancelled"))
    assert service.calls(goal, "echo") == []


def test_an_irreversible_call_that_times_out_is_unknown_until_it_returns(service):
    goal = service.run(tool_task("a", "refund", args={"cents": 1, "gate": "never"}, timeout_seconds=1))
    assert goal.reason.code == "timeout"
    eventually(lambda: [effect.state for effect in service.client.get(goal.id).effects] == ["done"])
    assert (service.client.retry(goal.id).wait(60).result, len(service.calls(goal))) == ({"a": "refunded 1"}, 1)


@pytest.mark.parametrize(("is_safe", "state", "calls"), [(False, "failed", 1), (True, "succeeded", 2)])
def test_an_irreversible_tool_that_raises_is_retried_only_if_it_says_that_is_safe(service, is_safe, state, calls):
    goal = service.run(tool_task("a", "shaky_payment", args={"is_safe": is_safe}, retries=3))
    assert (goal.state, len(service.calls(goal))) == (state, calls)


def test_an_async_tool_that_exits_fails_its_task_and_not_the_worker(service):
    assert service.run(tool_task("a", "leave")).reason.code == "tool_error"
    assert service.run(echo_task("a")).state == "succeeded"


def test_a_retry_runs_the_failed_task_and_its_dependants_and_nothing_else(service):
    goal = service.run(
        tool_task("paid", "refund", args={"cents": 1}),
        tool_task("bad", "fail_if", args={"value": "${paid}", "until_gate": "mended"}),
        echo_task("after", "${bad}"),
        echo_task("apart"),
    )
    assert (goal.state, [effect.state for effect in goal.effects]) == ("failed", ["done"])
    before = len(service.calls(goal))
    service.open_gate("mended")
    assert service.client.retry(goal.id).wait(60).result["after"] == "refunded 1"
    assert [each["task"] for each in service.calls(goal)[before:]] == ["bad", "after"]
