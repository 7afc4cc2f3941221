"""Adding tasks under a parent."""

from typing import Any

from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.rounds import reset
from goalgraph_orchestrator.records import ROOT, TaskRecord
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import PLANNER, TaskSpec
from goalgraph_shared.contracts.views import TaskKind


def child_id(parent: TaskRecord, name: str) -> str:
    return name if parent.id == ROOT else f"{parent.id}.{name}"


def kind_of(spec: TaskSpec) -> TaskKind:
    if spec.for_each is not None:
        return "for_each"
    if spec.role == PLANNER:
        return "planner"
    return "agent" if spec.tool is None else "tool"


def add_task(
    graph: Graph,
    parent: TaskRecord,
    task_id: str,
    spec: TaskSpec,
    *,
    kind: TaskKind | None = None,
    needs: list[str] | None = None,
    rank: float | None = None,
    item: Value | None = None,
) -> TaskRecord:
    """A task that had this id before keeps its counts, so that its rounds and attempts stay distinct."""
    task = graph.tasks.get(task_id)
    if task is None:
        task = TaskRecord(task_id, "agent", spec, len(graph.tasks), parent.id)
    else:
        reset(graph, task)
    task.kind, task.spec, task.needs, task.item = kind or kind_of(spec), spec, needs or [], item
    task.rank = parent.rank if rank is None else rank
    task.revision, task.feedback = graph.goal.revision, []
    graph.save(task)
    graph.attend(task)
    return task


def add_helper(
    graph: Graph, parent: TaskRecord, kind: TaskKind, *, needs: list[str] | None = None, **fields: Any
) -> TaskRecord:
    """Add a task that no plan states: `@plan`, then `@plan2` and so on."""
    name, number = f"@{kind}", 1
    while child_id(parent, name) in graph.tasks:
        number += 1
        name = f"@{kind}{number}"
    return add_task(graph, parent, child_id(parent, name), TaskSpec(id=kind, **fields), kind=kind, needs=needs)


def plan_tasks(graph: Graph, owner: TaskRecord) -> list[TaskRecord]:
    return [child for child in graph.children(owner) if not child.is_helper]


def end_tasks(tasks: list[TaskRecord]) -> list[TaskRecord]:
    needed = {need for task in tasks for need in task.needs}
    return [task for task in tasks if task.id not in needed]
