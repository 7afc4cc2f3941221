"""The one durable wait. The task's attempt ends, so it holds no slot, and what it waits for is stored with it."""

from datetime import UTC, datetime

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import GoalRecord, RequestRecord, TaskRecord, Wait
from goalgraph_orchestrator.engine.tasks import end_attempt
from goalgraph_shared.contracts.views import WaitView


def suspend(graph: Graph, task: TaskRecord, awaited: RequestRecord | Wait) -> None:
    """A task that waits for a person is `waiting`, and one that waits for anything else is `delayed`."""
    end_attempt(graph, task, "paused")
    if isinstance(awaited, RequestRecord):
        task.request = awaited.id
        graph.move(task, "waiting", request=awaited.id)
    else:
        graph.move(task, "delayed", due_at=awaited.until, wait=awaited, reason=str(wait_view(awaited)))


def resume(graph: Graph, task: TaskRecord) -> None:
    """The task goes on from where it was: with its round and its journal, if it had started."""
    task.request = None
    if not task.is_launched:
        graph.move(task, "pending")
    else:
        graph.move(task, "expanded" if task.kind == "planner" else "ready")


def wait_view(wait: Wait) -> WaitView:
    until = None if wait.until is None else datetime.fromtimestamp(wait.until, UTC)
    return WaitView(kind=wait.kind, name=wait.name, task=wait.task, until=until, reason=wait.reason)


def waits_of(goal: GoalRecord) -> list[WaitView]:
    if goal.ended_at is not None:
        return []
    if goal.awaits is not None:
        return [WaitView(kind="goal", name=goal.awaits)]
    if goal.is_queued:
        return [WaitView(kind="turn", name=goal.concurrency_key)]
    return list(map(wait_view, goal.waits))
