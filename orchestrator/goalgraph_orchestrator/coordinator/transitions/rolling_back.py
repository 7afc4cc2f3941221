"""A person takes a goal back to before one of its tasks."""

from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.retrying import dependants_of, reopen, reopen_group, rerun_failed
from goalgraph_orchestrator.coordinator.transitions.rounds import drop, interrupt, reset
from goalgraph_orchestrator.errors import Conflict
from goalgraph_orchestrator.records import ROOT, TaskRecord
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.plans.graph import reachable
from goalgraph_shared.problems import InvalidInput, Problem, unknown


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
    if note and task.spec.tool is not None:
        raise InvalidInput(f"{name} is a tool task, so no model would read the note; give a corrected output instead")
    if output is not None and task.kind not in ("agent", "tool"):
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
