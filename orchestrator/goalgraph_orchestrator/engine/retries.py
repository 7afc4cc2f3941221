"""What a person can do to a goal as a whole: cancel it, run its failed tasks again, or roll it back."""

from collections.abc import Callable

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.plans import clear_trouble
from goalgraph_orchestrator.engine.records import ROOT, TaskRecord
from goalgraph_orchestrator.engine.tasks import cancel_open, drop, interrupt, reopen_group, reset
from goalgraph_orchestrator.errors import Conflict
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.plans.graph import reachable
from goalgraph_shared.problems import MAX_PROBLEMS, InvalidInput, Problem, unknown

_MAX_COMMANDS_KEPT = 20


def once(graph: Graph, command: str | None, transition: Callable[[Graph], None]) -> None:
    """`command` is a digest of a request with its idempotency key, if it has one."""
    if command not in graph.goal.commands:
        transition(graph)
        if command is not None:
            graph.goal.commands = [*graph.goal.commands, command][-_MAX_COMMANDS_KEPT:]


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
    goal.rejected, goal.is_queued = {}, goal.concurrency_key is not None
    goal.stages = 0
    graph.emit("goal.retried", by=by)
    cancel_open(graph, list(graph.tasks.values()))  # One that was set aside unread still has some.
    if root.is_launched:
        reopen_group(graph, root)
    else:
        graph.move(root, "pending")  # It was cancelled while it was held.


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
            if effect.is_irreversible and effect.outcome is not None and effect.outcome.crashed:
                warning = f"{effect.tool} is called again, though it may have taken effect: {effect.outcome.error}"
                graph.goal.warnings = [*graph.goal.warnings, warning][-MAX_PROBLEMS:]
            effect.state, effect.outcome = "absent", None
            graph.save(effect)


def roll_back(graph: Graph, name: str, by: str, note: str | None = None, output: Value | None = None) -> None:
    """With `output` the task itself does not run again, and the files that it wrote stay."""
    task = _target(graph, name, note, output)
    had_stopped = graph.goal.state in ("failed", "cancelled")
    if graph.has_ended:
        reopen(graph, by)
    if graph.goal.refresh is not None:
        graph.goal.refresh.is_reusing = False
    graph.emit("goal.rolled_back", name, by=by, note=note, corrected=output is not None)
    if output is None:
        _take_back(graph, task, note and f"A note from a person: {note}")
    else:
        _correct(graph, task, output, by)
    while task.parent is not None:
        for later in reachable([task.id], lambda each: dependants_of(graph, each))[1:]:
            _take_back(graph, graph.tasks[later])
        task = graph.tasks[task.parent]
        if task.state != "expanded":
            interrupt(graph, task, "dropped")
            reopen_group(graph, task)
    if had_stopped:
        rerun_failed(graph, graph.root, with_tolerated=False)


def _target(graph: Graph, name: str, note: str | None, output: Value | None) -> TaskRecord:
    known = [each.id for each in graph.tasks.values() if each.id != ROOT and not each.is_helper]
    if name not in known:
        raise InvalidInput([Problem(("from_task",), unknown("task", name, known))])
    task = graph.tasks[name]
    if task.state == "dropped":
        raise Conflict(f"the task {name} is no longer part of the plan")
    if note and task.spec.objective is None:
        kind = "wait" if task.spec.wait else "tool task"
        raise InvalidInput(f"{name} is a {kind}, so no model would read the note; give a corrected output instead")
    if output is not None and task.kind not in ("agent", "tool", "wait"):
        raise InvalidInput(f"{name} only gathers other tasks' outputs; correct one of those")
    if output is not None and not (task.is_launched and task.state in ("succeeded", "failed")):
        raise Conflict(f"the task {name} is {task.state}; only one that has run can be given an output")
    return task


def _take_back(graph: Graph, task: TaskRecord, feedback: str | None = None) -> None:
    # Its elements or its sub-plan will be counted again.
    graph.goal.planned_tasks -= sum(not each.is_helper for each in graph.descendants(task))
    reset(graph, task, feedback)


def _correct(graph: Graph, task: TaskRecord, output: Value, by: str) -> None:
    for review in graph.children(task):
        drop(graph, review)
    has_failed = task.state == "failed"
    if has_failed:
        # What a failed task read is not kept. No file has this hash, so a refresh will try the task again.
        task.reads, task.failure, task.is_tolerated = [Read("scan", "**", "")], None, False
        graph.move(task, "pending")
        graph.move(task, "preparing")
    task.output, task.corrected_by, task.finding = output, by, None
    task.sources, task.caveats, task.checks = [], [], []
    if has_failed:
        graph.move(task, "succeeded")
    else:
        graph.save(task)
