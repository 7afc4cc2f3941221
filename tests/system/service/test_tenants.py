import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from goalgraph import ApiError, GoalFailed, GoalWaiting, InvalidInput
from goalgraph_shared.jsondata import content_hash
from tests.support import agent_task, echo_task, eventually, tool_task
from tests.system.service.shared import plan


def test_another_tenants_blobs_requests_and_idempotency_keys_do_not_exist(shared):
    acme, globex, content = shared.client_of("acme"), shared.client_of("globex"), b"price list"
    goal = acme.submit(plan=plan(echo_task("a", approval=True)), files={"prices": content}, idempotency_key="same")
    with shared.http(globex.key) as http:
        hashes = {"hashes": [content_hash(content)]}
        assert http.post("/v1/blobs/missing", json=hashes).json() == hashes
        files = {"stolen": {"hash": content_hash(content), "size": len(content)}}
        assert "no blob has this hash" in http.post("/v1/goals", json={"goal": "Read it", "files": files}).text
    with pytest.raises(ApiError, match="there is no goal"):
        globex.requests(goal.id)
    assert globex.submit(plan=plan(echo_task("a")), idempotency_key="same").wait().id != goal.id
    assert goal.id not in [each.id for each in shared.client.list()]
    goal.cancel()


def test_who_submitted_approved_and_cancelled_is_recorded(shared):
    app, dana, ops = (shared.client_of("acme", name=name) for name in ("app", "dana", "ops"))
    goal = app.submit(plan=plan(echo_task("a", approval=True), echo_task("b", gate="never", needs=["a"])))
    request = dana.approve(eventually(lambda: dana.requests(goal.id))[0].id, by="someone else")
    ended = ops.cancel(goal.id)
    assert (ended.submitted_by, request.decided_by, ended.cancelled_by) == ("app", "dana", "ops")


def test_a_tenant_keeps_to_its_roles_and_its_ceiling(shared):
    small = shared.client_of("small")
    with pytest.raises(InvalidInput, match="role 'writer'"):
        small.submit(plan=plan(agent_task("a", "Write", role="writer")))
    with pytest.raises(InvalidInput, match="over this tenant's ceiling of 1,000"):
        small.submit(plan=plan(echo_task("a")), budget={"tokens": 1001})
    six_calls = plan(*(echo_task(name) for name in "abcdef"))
    with pytest.raises(GoalFailed) as failed:
        small.submit(plan=six_calls, unattended=True).wait()
    assert (failed.value.goal.reason.code, failed.value.goal.budget.tokens) == ("budget_exhausted", 1000)
    assert failed.value.goal.usage.tool_calls <= 5


def test_an_approver_cannot_lift_a_goal_over_the_ceiling(shared):
    small = shared.client_of("small")
    goal = small.submit(plan=plan(*(echo_task(name) for name in "abc")), budget={"tool_calls": 1})
    with pytest.raises(GoalWaiting):
        goal.wait()
    with pytest.raises(InvalidInput, match="ceiling of 5"):
        small.approve(small.requests(goal.id)[0].id, budget={"tool_calls": 6})
    goal.cancel()


def test_a_tenant_at_its_running_limit_holds_up_no_other(shared):
    small = shared.client_of("small")
    goal = small.submit(plan=plan(*(echo_task(name, gate="small") for name in "abcd")))
    eventually(lambda: len(shared.calls(goal)) >= 2)
    assert shared.run(*(echo_task(name) for name in "abcd")).state == "succeeded"
    assert small.get(goal.id).progress == {"running": 2, "ready": 2}
    shared.open_gate("small")
    goal.wait()


def test_overload_gets_429_and_the_client_waits_as_told(shared):
    queued, quick = shared.client_of("queued"), plan(echo_task("a"))
    options = {"plan": plan(echo_task("a", gate="queued")), "idempotency_key": "first"}
    first = queued.submit(**options)
    assert queued.submit(**options).id == first.id

    def refusals():
        return shared.metrics()("overloads_total", tenant="queued")

    with shared.http(queued.key) as http, ThreadPoolExecutor(1) as pool:
        refused = http.post("/v1/goals", json={"plan": quick})
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert "tenants.queued.max_open_goals" in refused.json()["detail"]
        started = time.monotonic()
        second = pool.submit(queued.submit, plan=quick)
        eventually(lambda: refusals() >= 2)
        shared.open_gate("queued")
        assert second.result().wait().state == "succeeded"
        assert time.monotonic() - started >= refusals() - 1
    assert len(queued.list()) == 2


def test_a_token_opens_only_the_blobs_of_its_own_assignment(shared):
    files = {"seen.txt": "seen", "hidden.txt": "hidden"}
    other = shared.submit(tool_task("a", "read_file", args={"path": "other.txt"}), files={"other.txt": "other"}).wait()
    tasks = [
        echo_task("given", "g" * 200_000),
        echo_task("sibling", "s" * 200_000),
        agent_task("mine", "Analyse", role="analyst", needs=["given"], reads=["seen.txt"]),
    ]
    goal = shared.submit(*tasks, files=files)
    eventually(lambda: shared.states(goal) == {"given": "succeeded", "sibling": "succeeded", "mine": "ready"})
    with shared.http(shared.client.create_key("pool", roles=["analyst"]).key) as http:
        claim = {"op": "claim", "role": "analyst", "ticket": goal.id, "worker": "test"}
        token = http.post("/worker/batch", json={"operations": [claim]}).json()["replies"][0]["assignment"]["token"]

        def status(content, path="", token=token):
            http.post("/worker/batch", json={"operations": [claim]})  # Claiming again renews the lease.
            address = f"/worker/blobs/{content_hash(content.encode())}"
            return http.get(address, params={"path": path}, headers={"Attempt-Token": token}).status_code

        assert (status("seen", "seen.txt"), status(f'"{"g" * 200_000}"')) == (200, 200)
        assert {
            status("hidden", "hidden.txt"),
            status("hidden", "seen.txt"),
            status("other", "other.txt"),
            status(f'"{"s" * 200_000}"'),
            status("seen", "seen.txt", token=f"{goal.id}.guess"),
            status("other", "other.txt", token=token.replace(goal.id, other.id)),
        } == {404}
        goal.cancel()
        eventually(lambda: status("seen", "seen.txt") == 404)
