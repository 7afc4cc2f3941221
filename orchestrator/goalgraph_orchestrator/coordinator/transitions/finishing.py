"""An attempt ends: by its report, or by losing its lease."""

from goalgraph_orchestrator.coordinator.transitions.asking import ask
from goalgraph_orchestrator.coordinator.transitions.completing import review_or_succeed
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.ladder import fail, handle_failure
from goalgraph_orchestrator.coordinator.transitions.permits import OK, STALE, live_attempt, record
from goalgraph_orchestrator.coordinator.transitions.planning import proposal_fault
from goalgraph_orchestrator.coordinator.transitions.revisions import planned_of
from goalgraph_orchestrator.coordinator.transitions.rounds import end_attempt
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.protocol import Reply
from goalgraph_shared.contracts.work import Report

MAX_DEATHS = 3


def finish(graph: Graph, token: str, report: Report, changes: str | None = None) -> Reply:
    """`changes` is the task's base with the report's layer on top, if it has one."""
    if (attempt := live_attempt(graph, token)) is None:
        return OK if token in graph.attempts and graph.attempts[token].outcome == report.outcome else STALE
    task = graph.tasks[attempt.task]
    for step in report.steps:
        record(graph, token, step)
    end_attempt(graph, task, report.outcome, report.unspent)
    if report.outcome == "handed_back":
        if report.delay_seconds > 0:
            graph.move(task, "delayed", due_at=graph.now + report.delay_seconds)
        else:
            graph.move(task, "ready")
    elif report.outcome == "asked":
        ask(graph, task, "question", f"question {task.id}", report.question or "", {"question": report.question})
    elif report.outcome == "failed":
        task.checks = report.checks
        handle_failure(graph, task, report.failure or Failure(code="internal_error", message="no reason was given"))
    elif task.kind == "plan":
        _take_proposal(graph, task, report)
    else:
        task.output, task.changes, task.finding = (report.output or Value(), changes or task.base, report.finding)
        task.sources, task.caveats, task.checks, task.reads = (
            report.sources,
            report.caveats,
            report.checks,
            report.reads,
        )
        task.call = report.call
        review_or_succeed(graph, task)
    return OK


def _take_proposal(graph: Graph, task: TaskRecord, report: Report) -> None:
    owner = graph.tasks[str(task.parent)]
    if failure := proposal_fault(graph, owner, report.proposal):
        fail(graph, task, failure)
        return
    planned = planned_of(owner)
    planned.proposal, planned.proposal_by = report.proposal, "planner"
    graph.save(owner)
    task.changes = task.base
    graph.move(task, "succeeded")


def expire_lease(graph: Graph, token: str, claimed_before: float) -> None:
    """A death costs no retry. It counts only if the task was the one suspect that its worker held."""
    attempt = live_attempt(graph, token)
    if attempt is None or attempt.claimed_at >= claimed_before:
        return
    task = graph.tasks[attempt.task]
    end_attempt(graph, task, "lost")
    graph.emit("lease.expired", task.id, role=task.spec.role, worker=attempt.worker)
    task.deaths += attempt.is_suspect
    task.is_suspect = True
    if task.deaths >= MAX_DEATHS:
        message = f"{task.deaths + 1} workers died or froze while they ran this task; look at their logs"
        fail(graph, task, Failure(code="worker_killed", message=message))
    else:
        graph.move(task, "ready")
