"""Putting a request to a person. Waiting holds no slot."""

from collections.abc import Mapping
from typing import Any

from goalgraph_orchestrator.engine.budget import top_up
from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import ROOT, RequestRecord, TaskRecord
from goalgraph_orchestrator.engine.tasks import end_attempt
from goalgraph_orchestrator.engine.waits import suspend
from goalgraph_shared.contracts.outcome import Failure, ReasonCode, Value
from goalgraph_shared.contracts.views import RequestKind

_UNATTENDED_CODES: dict[RequestKind, ReasonCode] = {"budget": "budget_exhausted", "effect": "unknown_effect"}


def ask(
    graph: Graph,
    task: TaskRecord,
    kind: RequestKind,
    subject: str,
    message: str,
    detail: dict[str, Any],
    args: Value | None = None,
) -> None:
    """Make the task wait, on the open request about this subject if there is one."""
    end_attempt(graph, task, "paused")
    if graph.brief.unattended:
        code = _UNATTENDED_CODES.get(kind, "needs_person")
        fail(graph, task, Failure(code=code, message=f"{message} The goal is unattended.", fault="final"))
        return
    request = latest_request(graph, subject)
    if request is None or request.state != "open":
        expiry = graph.brief.request_expiry_seconds
        request = RequestRecord(
            id=f"{graph.goal.id}.r{len(graph.requests) + 1}",
            kind=kind,
            task=None if task.id == ROOT or kind == "budget" else task.id,
            subject=subject,
            message=message,
            created_at=graph.now,
            detail=detail,
            args=args,
            expires_at=expiry and graph.now + expiry,
        )
        graph.save(request)
        graph.emit("request.opened", request.task, request=request.id, kind=kind, message=message)
    suspend(graph, task, request)


def ask_for_budget(
    graph: Graph, task: TaskRecord, name: str, needed: float, in_all: Mapping[str, float] | None = None
) -> None:
    """`in_all` are the limits that would see a whole fan-out through, so that it asks once."""
    limit = graph.goal.budget[name]
    message = f"The budget of {limit:,.10g} {name} does not cover the next step, which needs {needed:,.10g} in all."
    detail: dict[str, Any] = {"limit": name, "budget": limit, "needed": needed}
    detail["top_up"] = top_up(graph, name, needed, in_all or {})
    if in_all:
        detail["fan_out"] = dict(in_all)
        message += f" The whole fan-out may need {', '.join(f'{each:,.10g} {of}' for of, each in in_all.items())}."
    ask(graph, task, "budget", f"budget {name}", message, detail)


def latest_request(graph: Graph, subject: str) -> RequestRecord | None:
    return graph.requests.get(graph.request_about.get(subject, ""))


def waiting_on(graph: Graph, request: RequestRecord) -> list[TaskRecord]:
    tasks = graph.tasks.values() if request.kind == "budget" else [graph.tasks[request.task or ROOT]]
    return [task for task in tasks if task.request == request.id]
