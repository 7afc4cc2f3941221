"""What a person can do to a goal as a whole: cancel it, and run its failed tasks again."""

from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.revisions import clear_trouble
from goalgraph_orchestrator.coordinator.transitions.rounds import cancel_open, drop, reset
from goalgraph_orchestrator.errors import Conflict
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_shared.plans.graph import reachable


def cancel(graph: Graph, by: str) -> None:
    if not graph.has_ended:
        graph.goal.cancelled_by = by
        cancel_open(graph, list(graph.tasks.values()))


def retry(graph: Graph, by: str) -> None:
    """Run the failed and cancelled tasks, and their dependants, and nothing else."""
    goal = graph.goal
    if not graph.has_ended:
        raise Conflict(f"the goal is {goal.state}; only one that has ended can be retried")
    if goal.state == "succeeded" and not goal.summary.failures:
        raise Conflict("the goal has no failed task; to run a task again, name it with --from")
    reopen(graph, by)
    rerun_failed(graph, graph.root)


def reopen(graph: Graph, by: str) -> None:
    goal, root = graph.goal, graph.root
    # As if it had waited, which `settle` corrects. That keeps the time in between off its budget.
    goal.state, goal.ended_at, goal.result, goal.changes, goal.cancelled_by = ("waiting", None, None, None, None)
    goal.rejected = {}
    graph.emit("goal.retried", by=by)
    reopen_group(graph, root)


def reopen_group(graph: Graph, group: TaskRecord) -> None:
    """Let a planner task or a `for_each` go on, with the children that it has."""
    for child in graph.children(group):
        if child.kind == "check":
            drop(graph, child)
    group.failure, group.output, group.is_tolerated = None, None, False
    if group.planned is not None:
        group.planned.past_failures = []
    graph.move(group, "expanded")


def rerun_failed(graph: Graph, top: TaskRecord, *, with_tolerated: bool = True) -> None:
    tasks = list(graph.descendants(top))
    holds_failure: set[str | None] = set()
    for task in reversed(tasks):  # Children come before their parents.
        is_passed_over = task.is_tolerated and (task.kind == "survey" or not with_tolerated)
        if task.id in holds_failure or (task.state in ("failed", "cancelled") and not is_passed_over):
            holds_failure |= {task.id, task.parent}
    again = [task.id for task in tasks if task.id in holds_failure]
    dependants = set(
        reachable(
            (name for each in again for name in dependants_of(graph, each)), lambda name: dependants_of(graph, name)
        )
    )
    for task in tasks:
        if task.state == "dropped":
            continue
        if task.is_helper and task.id in holds_failure:
            drop(graph, task)
        elif task.id in dependants or (task.id in holds_failure and not _can_go_on(task)):
            _forgive_effects(graph, task)
            reset(graph, task)
        elif task.id in holds_failure and task.state in ("failed", "cancelled", "succeeded"):
            reopen_group(graph, task)
        elif task.finding is not None:
            clear_trouble(graph, task)


def dependants_of(graph: Graph, name: str) -> list[str]:
    return [each for each in graph.index.dependants.get(name, ()) if graph.tasks[each].state != "dropped"]


def _can_go_on(task: TaskRecord) -> bool:
    return task.kind in ("planner", "for_each") and task.is_launched


def _forgive_effects(graph: Graph, task: TaskRecord) -> None:
    """A call that raised is made again only now that a person asks for it."""
    for key in graph.effects_of.get(task.id, ()):
        effect = graph.effects[key]
        if effect.state == "failed":
            effect.state, effect.outcome = "absent", None
            graph.save(effect)
