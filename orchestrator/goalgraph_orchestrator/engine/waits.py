"""The one durable wait. The task's attempt ends, so it holds no slot, and what it waits for is stored with it."""

from datetime import UTC, datetime

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import GoalRecord, RequestRecord, TaskRecord, Wait
from goalgraph_orchestrator.engine.tasks import abandon_effects, end_attempt, new_round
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
    """The task goes on from where it was, with its round and its journal if it had begun."""
    task.request = None
    if task.work.is_superseded:
        abandon_effects(graph, task)
        new_round(graph, task)
    if not task.launch.has_begun:
        graph.move(task, "pending")
    elif task.is_group:
        graph.move(task, "expanded")
    else:
        graph.move(task, "ready")


def wait_view(wait: Wait) -> WaitView:
    view = WaitView(kind=wait.kind, name=wait.name, task=wait.task, reason=wait.reason)
    if wait.until is not None:
        view.until = datetime.fromtimestamp(wait.until, UTC)
    return view


def waits_of(goal: GoalRecord) -> list[WaitView]:
    if goal.ended_at is not None:
        return []
    if goal.awaits is not None:
        return [WaitView(kind="goal", name=goal.awaits)]
    if goal.is_queued:
        return [WaitView(kind="turn", name=goal.concurrency_key)]
    return list(map(wait_view, goal.waits))
