"""A task starts the moment its own inputs exist."""

from collections import Counter

from goalgraph_orchestrator.coordinator.preparation import Preparation, Prepared
from goalgraph_orchestrator.coordinator.transitions import budget
from goalgraph_orchestrator.coordinator.transitions.asking import ask, ask_for_budget
from goalgraph_orchestrator.coordinator.transitions.authority import planners_above
from goalgraph_orchestrator.coordinator.transitions.children import add_task
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.inputs import inputs_of, variables_of
from goalgraph_orchestrator.coordinator.transitions.ladder import fail
from goalgraph_orchestrator.coordinator.transitions.planning import depth_of, has_catalogue, start_planning
from goalgraph_orchestrator.coordinator.transitions.reusing import given_to, may_reuse, take_over
from goalgraph_orchestrator.coordinator.transitions.revisions import planned_of
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_shared.contracts.outcome import Failure, Value

PLANNER_PAUSE_SECONDS = 0.5
"""A replan waits this long, so that failures that arrive together lead to one."""


def start_job(graph: Graph, task: TaskRecord) -> Preparation:
    """What has to be worked out before the task can start."""
    parent = graph.tasks[task.parent] if task.parent else None
    needs = [graph.tasks[name] for name in task.needs]
    if parent is not None and task.kind in ("review", "check"):
        bases = [parent.changes]
    else:
        bases = [need.changes for need in needs] or [parent.base if parent else None]
    job = Preparation(
        graph.goal.id, graph.goal.tenant, graph.goal.tree, task.id, list(dict.fromkeys(filter(None, bases)))
    )
    job.skip = bool(needs) and not task.is_helper and all(need.state == "skipped" for need in needs)
    if not job.skip and (task.spec.when or task.spec.for_each):
        job.when, job.for_each = task.spec.when, task.spec.for_each
        job.inputs, job.variables = inputs_of(graph, task), variables_of(graph, task)
    if not job.skip and may_reuse(graph, task):
        job.refresh, job.given = graph.goal.refresh, given_to(graph, task)
    return job


def start(graph: Graph, task: TaskRecord, prepared: Prepared) -> None:
    task.base, task.reused, task.corrected_by = prepared.changes, None, None
    if prepared.verdict is not None and take_over(graph, task, prepared.verdict):
        return
    if prepared.skip:
        task.changes = task.base
        graph.move(task, "skipped")
    elif prepared.items is not None:
        _fan_out(graph, task, prepared.items)
    elif task.spec.approval and not task.is_approved:
        detail = {"task": task.spec.model_dump(mode="json", exclude_defaults=True)}
        ask(graph, task, "task", f"task {task.id}", f"The task {task.id} needs approval before it starts.", detail)
    elif task.kind == "planner" and (depth := depth_of(graph, task)) > graph.goal.budget["depth"]:
        ask_for_budget(graph, task, "depth", depth)
    else:
        task.is_launched = True
        _launch(graph, task)


def _launch(graph: Graph, task: TaskRecord) -> None:
    if task.kind == "planner":
        task.started_at = graph.now
        start_planning(graph, task)
        if task.feedback and (planner := planned_of(task).planner):
            graph.tasks[planner].feedback = task.feedback
    elif task.kind == "plan" and not has_catalogue(graph, task):
        graph.move(task, "delayed", due_at=graph.now + PLANNER_PAUSE_SECONDS, reason="no worker has started yet")
    elif task.kind == "plan" and planned_of(graph.tasks[str(task.parent)]).revision:
        graph.move(task, "delayed", due_at=graph.now + PLANNER_PAUSE_SECONDS, reason="gathering failures")
    else:
        graph.move(task, "ready")


def _fan_out(graph: Graph, task: TaskRecord, items: list[Value]) -> None:
    goal, spec = graph.goal, task.spec
    if excess := graph.world.settings.limits.excess("tasks", goal.planned_tasks + len(items)):
        fail(graph, task, Failure(code="invalid_arguments", message=f"for_each makes too many tasks: {excess}"))
        return
    on_failure = spec.on_failure if spec.max_failures is None else "continue"
    element = spec.model_copy(update={"for_each": None, "when": None, "max_failures": None, "on_failure": on_failure})
    if not planned_of(next(planners_above(graph.tasks, task))).by_model:
        budget.make_room(graph, [element] * len(items))
    if (needed := goal.planned_tasks + len(items)) > goal.budget["tasks"]:
        ask_for_budget(graph, task, "tasks", needed)
        return
    goal.planned_tasks = needed
    task.is_launched, task.started_at = True, graph.now
    graph.move(task, "expanded", items=len(items))
    seen: Counter[str] = Counter()
    for number, item in enumerate(items):
        child, name = add_task(graph, task, f"{task.id}[{number}]", element, item=item), item.blob or repr(item.inline)
        child.feedback, child.occurrence = task.feedback, seen[name]
        seen[name] += 1
