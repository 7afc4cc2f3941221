import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from goalgraph import GoalFailed
from goalgraph.testing import call, finish, propose
from tests.support import agent_task, echo_task, eventually, tool_task
from tests.system.service.shared import plan

DOCS = Path(__file__).parents[3] / "docs"


def spans_of(service, goal):
    """Those of the trace that the goal's root span is in, once it has arrived."""
    spans = []
    for _, body in list(service.collector.posts):
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            process = next(each.value.string_value for each in batch.resource.attributes if each.key == "service.name")
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                facts = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}
                ids = {"trace": span.trace_id, "id": span.span_id, "parent": span.parent_span_id}
                spans.append({**ids, **facts, "name": span.name, "process": process, "failed": span.status.code == 2})
    traces = {span["trace"] for span in spans if not span["parent"] and span.get("goalgraph.goal") == goal.id}
    return [span for span in spans if span["trace"] in traces]


@pytest.fixture(scope="module")
def replanned(shared):
    """A goal whose first plan fails, with the metrics from before it."""
    before = shared.metrics()
    first = propose(tool_task("broken", "fail_if", args={"value": 1}), result="${broken}")
    second = propose(agent_task("mended", "Echo the password"), result="${mended}")
    plans = iter([first, second])
    shared.model.on_goal("Observe", lambda asked: next(plans))
    shared.model.on_task("Echo the password", call("echo", value="hunter2"), finish("hunter2"))
    return shared.client_of("measured").submit("Observe hunter2").wait(90), before


def test_metrics_count_what_a_goal_did(shared, replanned):
    goal, before = replanned
    now = eventually(lambda: (each := shared.metrics())("goals_ended_total", tenant="measured") and each)
    assert now("goals_ended_total", tenant="measured", state="succeeded") == 1
    assert now("goals_submitted_total", tenant="measured") == now("goal_seconds_count", tenant="measured") == 1
    assert now("replans_total", tenant="measured") == goal.replans == 1
    assert now("tokens_total", tenant="measured", model="scripted") == goal.usage.tokens > 0
    assert now("cost_usd_total", tenant="measured") == pytest.approx(goal.usage.cost_usd)
    assert goal.usage.cost_usd > 0
    for metric, labels, rise in [
        ("attempts_total", {"role": "tester", "outcome": "failed"}, 1),
        ("attempt_seconds_count", {"role": "tester"}, 2),
        ("task_wait_seconds_count", {"role": "tester"}, 2),
        ("calls_total", {"name": "fail_if", "outcome": "error"}, 1),
        ("calls_total", {"kind": "model"}, goal.usage.model_calls),
    ]:
        assert now(metric, **labels) - before(metric, **labels) == rise, metric


def test_metrics_show_a_backlog_without_workers_and_a_lease_that_expires(shared):
    goal = shared.submit(*(agent_task(name, "Write", role="writer") for name in "ab"))
    now = shared.metrics()
    assert (now("tasks_ready", role="writer"), now("workers", role="writer"), now("workers", role="tester")) == (
        2,
        0,
        1,
    )
    assert now("oldest_wait_seconds", role="writer") > 0
    assert now("goals_open", tenant="default", state="running") >= 1
    with shared.http() as http:
        http.post(
            "/worker/batch", json={"operations": [{"op": "claim", "role": "writer", "ticket": "x", "worker": "x"}]}
        )
    assert shared.metrics()("tasks_running", role="writer") == 1
    eventually(lambda: shared.metrics()("leases_expired_total", role="writer") == 1)
    [line] = eventually(lambda: [each for each in log_lines(shared) if each.get("worker") == "x"])
    assert (line["event"], line["goal"], line["task"], line["attempt"]) == ("a lease expired", goal.id, "a", 1)
    goal.cancel()


def test_the_manual_and_its_alerts_name_the_metrics_that_exist(shared, replanned):
    served = {family.name for family in shared.metrics().families if not family.name.endswith("_created")}

    def named(text):
        return {re.sub("_(total|bucket|count|sum)$", "", name) for name in re.findall(r"goalgraph_\w+", text)}

    rules = [rule for group in yaml.safe_load((DOCS / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
    assert set() < named(" ".join(rule["expr"] for rule in rules)) <= served
    assert named((DOCS / "observability.md").read_text()) == {name for name in served if name.startswith("goalgraph")}


def test_a_goal_is_one_trace_across_processes(shared, replanned):
    goal, _ = replanned
    expected = (
        goal.usage.model_calls + 2 + sum(task.attempts for task in shared.client_of("measured").tasks(goal.id)) + 1
    )
    spans = eventually(lambda: len(found := spans_of(shared, goal)) >= expected and found)
    by_id = {span["id"]: span for span in spans}
    assert {(by_id[span["parent"]]["name"], span["name"], span["process"]) for span in spans if span["parent"]} >= {
        ("invoke_workflow goal", "invoke_agent planner", "goalgraph-planner"),
        ("invoke_agent planner", "chat scripted", "goalgraph-planner"),
        ("invoke_workflow goal", "task tester", "goalgraph-worker"),
        ("invoke_workflow goal", "invoke_agent tester", "goalgraph-worker"),
        ("invoke_agent tester", "execute_tool echo", "goalgraph-worker"),
    }
    assert [span["process"] for span in spans if not span["parent"]] == ["goalgraph-serve"]
    assert {span["name"] for span in spans if span["failed"]} == {"task tester", "execute_tool fail_if"}
    chats = [span for span in spans if span.get("gen_ai.operation.name") == "chat"]
    tokens = sum(span["gen_ai.usage.input_tokens"] + span["gen_ai.usage.output_tokens"] for span in chats)
    assert tokens == goal.usage.tokens
    assert "hunter2" not in str(spans) + shared.logs()


def test_without_an_address_nothing_that_exports_is_loaded():
    code = (
        "import sys, goalgraph_orchestrator.api.server, goalgraph_workers.runtime.host;"
        "from goalgraph_shared.process import tracing; tracing.configure_traces(None, 'serve');"
        "print(list({'opentelemetry.sdk.trace', 'opentelemetry.exporter', 'obstore'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def log_lines(service):
    logs = (service.folder / "logs" / f"{name}.log" for name in ("serve", "workers.1", "planner.1"))
    return [json.loads(line) for path in logs for line in path.read_text().split("\n")[:-1]]


def test_logs_are_json_and_carry_goal_task_and_attempt(shared):
    with pytest.raises(GoalFailed) as failed:
        shared.client.submit(plan=plan(echo_task("fine"), tool_task("bad", "crash"))).wait()

    def lines():
        return {each["event"]: each for each in log_lines(shared) if each.get("goal") == failed.value.goal.id}

    assert eventually(lambda: lines().get("the goal ended"))["state"] == "failed"
    assert (lines()["a tool raised"]["task"], lines()["a tool raised"]["attempt"]) == ("bad", 1)
