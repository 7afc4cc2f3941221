"""Workers that freeze, drain, hang, or die of their task."""

import signal
import threading
import time

from goalgraph.testing import call
from tests.support import agent_task, echo_task, eventually, tool_task
from tests.system.faults.stacks import LEASE_SECONDS, Balancer, extra_worker


def test_a_frozen_worker_is_replaced_and_its_late_work_is_refused(service):
    thawed = threading.Event()

    def answer(asked):
        if len(service.model.calls) == 1:  # This reply waits in the frozen worker's socket.
            thawed.wait(60)
            return call("refund", cents=999)
        return "by the second worker"

    service.model.on_task("Refund", answer)
    agent = service.submit(agent_task("a", "Refund"), result="${a}")
    tool = service.submit(echo_task("a", 1, gate="late"))
    effect = service.submit(tool_task("a", "refund", args={"cents": 1, "gate": "late"}), result="${a}")
    eventually(lambda: service.model.calls and service.calls(tool) and service.calls(effect))
    with service.frozen("workers.1"), extra_worker(service, "tester"):
        thawed.set()
        service.open_gate("late")
        assert [service.settle(each).state for each in (agent, tool, effect)] == ["succeeded", "succeeded", "waiting"]
    # The outcome of an effect is the one thing that a stale attempt may still say. It closes the request.
    eventually(lambda: service.client.get(effect.id).result == "refunded 1")
    assert (len(service.calls(effect)), service.client.requests(effect.id)) == (1, [])
    assert (service.client.get(agent.id).result, service.calls(agent)) == ("by the second worker", [])
    assert service.outcomes(tool, "a") == service.outcomes(agent, "a") == ["lost", "succeeded"]


def test_a_draining_worker_finishes_or_hands_back_and_exits_0(service):
    service.model.on_task("Go on", call("nap", seconds=0.7), call("refund", cents=1), "done")
    endless = service.submit(echo_task("a", gate="drained"))
    agent = service.submit(agent_task("a", "Go on"))
    eventually(lambda: service.calls(endless) and service.calls(agent))
    with service.stopped("workers.1", signal.SIGTERM) as exit_code:
        assert (exit_code, service.outcomes(endless, "a")) == (0, ["handed_back"])
        service.open_gate("drained")
    assert [service.settle(each).state for each in (endless, agent)] == ["succeeded", "succeeded"]
    assert [each["tool"] for each in service.calls(agent)] == ["nap", "refund"]
    assert (len(service.model.calls), service.client.get(agent.id).usage.model_calls) == (3, 3)


def test_a_draining_worker_waits_for_an_irreversible_call_past_its_grace(service):
    paying = service.submit(tool_task("a", "refund", args={"cents": 1, "gate": "slow"}), result="${a}")
    harmless = service.submit(echo_task("a", gate="slow"))
    eventually(lambda: service.calls(paying) and service.calls(harmless))

    def open_after_cut_off():
        eventually(lambda: service.outcomes(harmless, "a") == ["handed_back"])
        service.open_gate("slow")

    (opener := threading.Thread(target=open_after_cut_off)).start()
    with service.stopped("workers.1", signal.SIGTERM) as exit_code:
        opener.join()
        assert (exit_code, service.outcomes(paying, "a")) == (0, ["succeeded"])
    assert (service.settle(paying).result, len(service.calls(paying))) == ("refunded 1", 1)


def test_a_worker_past_its_memory_limit_finishes_its_task_and_replaces_itself(service):
    with extra_worker(service, "fragile", GOALGRAPH_WORKER_MEMORY_BYTES="1000000"):
        goals = [service.run(echo_task("a", role="fragile"))]
        first = service.client.task(goals[0].id, "a").attempt_log[0].worker
        eventually(lambda: "replaces itself" in service.supervisor.log_of("fragile.2"))
        goals.append(service.run(echo_task("a", role="fragile")))
    assert [goal.state for goal in goals] == ["succeeded", "succeeded"]
    assert service.client.task(goals[1].id, "a").attempt_log[-1].worker != first


def test_a_slow_task_is_not_blamed_for_the_crashes_of_many_neighbours(service):
    innocent = service.submit(echo_task("a", gate="innocent", role="fragile"))
    with extra_worker(service, "fragile"):
        eventually(lambda: service.calls(innocent))
        deadly = []
        for deaths in (1, 2):
            deadly.append(service.submit(tool_task("a", "poison", role="fragile")))
            eventually(lambda deaths=deaths: service.outcomes(innocent, "a").count("lost") >= deaths)
            service.client.cancel(deadly[-1].id)
            eventually(lambda deaths=deaths: len(service.calls(innocent)) > deaths)
        deadly.append(service.submit(tool_task("a", "poison", role="fragile")))
        time.sleep(1)  # Its ticket is taken at once, by a slot that must not claim.
        assert service.outcomes(deadly[-1], "a") == []
        service.open_gate("innocent")
        assert service.settle(innocent).state == "succeeded"


def test_a_task_that_kills_every_worker_fails_and_its_neighbours_go_on(service):
    neighbour = service.submit(echo_task("a", gate="poison", role="fragile"))
    with extra_worker(service, "fragile"):
        eventually(lambda: service.calls(neighbour))
        deadly = service.submit(tool_task("a", "poison", role="fragile"))
        eventually(lambda: "lost" in service.outcomes(neighbour, "a"))
        service.open_gate("poison")
        deadly = service.settle(deadly, 150)
        assert service.settle(neighbour).state == "succeeded"
    assert (deadly.reason.code, service.outcomes(deadly, "a")) == ("worker_killed", ["lost"] * 4)


def test_a_worker_that_tools_have_wedged_replaces_itself(service):
    def workers_of(goal):
        return [attempt.worker for attempt in service.client.task(goal.id, "a").attempt_log]

    with extra_worker(service, "fragile", "--concurrency", "1"):
        hung = service.run(tool_task("a", "hang", role="fragile", timeout_seconds=0.5))
        assert hung.reason.code == "timeout"
        eventually(lambda: workers_of(service.run(echo_task("a", role="fragile"))) != workers_of(hung))

        args = {"unless_gate": "unblocked"}
        blocked = service.submit(tool_task("a", "block_the_loop", role="fragile", args=args, timeout_seconds=1))
        eventually(lambda: service.calls(blocked))
        service.open_gate("unblocked")
        assert service.settle(blocked).state == "succeeded"
        assert len(set(workers_of(blocked))) == 2
    assert len({each["pid"] for goal in (hung, blocked) for each in service.calls(goal)}) == 1


def test_a_task_whose_claim_got_no_reply_runs_once_however_many_leases_it_lasts(service):
    dropped = []

    def drops(reply):
        return b'"assignment"' in reply and not dropped and not dropped.append(reply)

    with Balancer([service.deployment.port], drops) as balancer, extra_worker(service, "fragile", url=balancer.url):
        goal = service.submit(echo_task("a", gate="long", role="fragile"))
        [started] = eventually(lambda: service.calls(goal))
        eventually(lambda: time.time() > started["at"] + 2.5 * LEASE_SECONDS)
        service.open_gate("long")
        goal = service.settle(goal)
    assert (len(dropped), len(service.calls(goal)), service.outcomes(goal, "a")) == (1, 1, ["succeeded"])
