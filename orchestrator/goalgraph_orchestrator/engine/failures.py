"""What happens to a task that failed: a retry, a correction, or a failure for its plan to deal with."""

import zlib

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.outages import wait_for_model
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.engine.tasks import cancel_open, interrupt, new_round
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.problems import MAX_PROBLEMS
from goalgraph_shared.prompts import as_data, verdicts

DEFAULT_RETRIES = 3
RETRIES_WHEN_TOLD_TO_WAIT = 10
MAX_CORRECTIONS = 2
_FIRST_BACKOFF_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 60.0
_MAX_RETRY_AFTER_SECONDS = 3_600.0


def handle_failure(graph: Graph, task: TaskRecord, failure: Failure) -> None:
    earlier, failure = task.failure, failure.model_copy(update={"task": task.id})
    is_repeat = earlier is not None and (earlier.code, earlier.message) == (failure.code, failure.message)
    blame_attempt(graph, task, failure)
    if failure.outage is not None and task.spec.retries is None:
        if not wait_for_model(graph, task, failure, _told_seconds(graph, task, failure), _jitter(graph, task)):
            message = (
                f"{failure.message}; it did not come back within outage_seconds ({failure.outage.patience_seconds:g})"
            )
            fail(graph, task, failure.model_copy(update={"message": message, "fault": "final"}))
    elif failure.fault == "passing" and task.retries < _allowed_retries(task, failure):
        task.retries += 1
        graph.move(task, "delayed", due_at=graph.now + _backoff(graph, task, failure), reason=failure.message)
    elif failure.fault == "execution" and task.kind == "agent" and task.corrections < MAX_CORRECTIONS and not is_repeat:
        task.corrections += 1
        task.failure = failure
        new_round(graph, task, _correction(task, failure))
        graph.move(task, "ready", correction=failure.message)
    else:
        if failure.fault == "passing" and failure.code.startswith("model_"):
            failure.fault = "final"  # A new plan would need the same model.
        fail(graph, task, failure)


def blame_attempt(graph: Graph, task: TaskRecord, failure: Failure) -> None:
    """A task keeps only its last failure, so each stays with its attempt, which is among the goal's latest."""
    own = (each for each in reversed(graph.attempts.values()) if (each.task, each.number) == (task.id, task.attempts))
    if attempt := next(own, None):
        attempt.failure = failure
        graph.save(attempt)


def fail(graph: Graph, task: TaskRecord, failure: Failure) -> None:
    interrupt(graph, task, "failed")
    cancel_open(graph, list(graph.descendants(task)))
    spec = task.spec
    task.failure = failure if failure.task else failure.model_copy(update={"task": task.id})
    # On a `for_each` these fields speak of the elements.
    task.is_tolerated = task.kind != "for_each" and spec.on_failure == "continue"
    task.output, task.changes = None, task.base
    graph.move(task, "failed", code=failure.code, message=failure.message)


def _correction(task: TaskRecord, failure: Failure) -> str:
    verdict = verdicts(task.checks) if failure.code == "check_failed" else failure.message
    return "\n".join([f"An earlier try failed: {verdict}", *map(as_data, failure.tried[-1:])])


def _allowed_retries(task: TaskRecord, failure: Failure) -> int:
    if task.spec.retries is not None:
        return task.spec.retries
    return RETRIES_WHEN_TOLD_TO_WAIT if failure.retry_after_seconds else DEFAULT_RETRIES


def _backoff(graph: Graph, task: TaskRecord, failure: Failure) -> float:
    doubling = min(_MAX_BACKOFF_SECONDS, _FIRST_BACKOFF_SECONDS * 2.0 ** (task.retries - 1))
    return _told_seconds(graph, task, failure) or doubling * (1 + _jitter(graph, task)) / 2


def _told_seconds(graph: Graph, task: TaskRecord, failure: Failure) -> float:
    """How long the tool or the model asked us to stay away."""
    asked = failure.retry_after_seconds or 0.0
    if asked > _MAX_RETRY_AFTER_SECONDS:
        warning = (
            f"task {task.id} was told to retry after {asked:,.0f} s, and does so after about "
            f"{_MAX_RETRY_AFTER_SECONDS:,.0f} s, which is the limit; for longer, use a `wait` task or `Deferred`"
        )
        graph.goal.warnings = list(dict.fromkeys([*graph.goal.warnings, warning]))[-MAX_PROBLEMS:]
    return min(asked, _MAX_RETRY_AFTER_SECONDS) * (1 + _jitter(graph, task) / 10)


def _jitter(graph: Graph, task: TaskRecord) -> float:
    # A hash stands in for a random number: tasks spread out, and the transition stays pure.
    return zlib.crc32(f"{graph.goal.id}{task.id}{task.attempts}".encode()) / 2**32
