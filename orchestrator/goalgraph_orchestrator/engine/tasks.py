"""Adding tasks, starting their rounds, and taking them back."""

from collections.abc import Collection
from typing import Any

from goalgraph_orchestrator.engine import budget
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import ROOT, RequestRecord, TaskRecord
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import PLANNER, TaskSpec
from goalgraph_shared.contracts.views import RequestState, TaskKind

_MAX_FEEDBACK = 6


def child_id(parent: TaskRecord, name: str) -> str:
    return name if parent.id == ROOT else f"{parent.id}.{name}"


def kind_of(spec: TaskSpec) -> TaskKind:
    if spec.for_each is not None:
        return "for_each"
    if spec.wait is not None:
        return "wait"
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
    spec = TaskSpec(**{"id": kind, **fields})
    name, number = f"@{spec.id}", 1
    while child_id(parent, name) in graph.tasks:
        number += 1
        name = f"@{spec.id}{number}"
    return add_task(graph, parent, child_id(parent, name), spec, kind=kind, needs=needs)


def plan_tasks(graph: Graph, owner: TaskRecord) -> list[TaskRecord]:
    return [child for child in graph.children(owner) if not child.is_helper]


def end_tasks(tasks: list[TaskRecord]) -> list[TaskRecord]:
    needed = {need for task in tasks for need in task.needs}
    return [task for task in tasks if task.id not in needed]


def end_attempt(graph: Graph, task: TaskRecord, outcome: str, unspent: Collection[int] = ()) -> None:
    """From here on the attempt's token is stale. Calls that it left open are charged in full."""
    if task.token is None:
        return
    attempt = graph.attempts[task.token]
    for index in list(attempt.reserved):
        if index in unspent:
            budget.release(graph, attempt, index)
        else:
            budget.charge(graph, attempt, index, None)
    for key in graph.effects_of.get(task.id, ()):
        effect = graph.effects[key]
        if effect.state == "open":
            effect.state = "absent" if effect.index in unspent and not effect.may_have_happened else "unknown"
            effect.polled_since = None if effect.index in unspent else effect.polled_since
            graph.save(effect)
    attempt.outcome, attempt.ended_at, task.token = outcome, graph.now, None
    graph.save(attempt)
    settings, role = graph.world.settings, graph.world.catalogue.roles.get(task.spec.role)
    tenant = settings.tenants.get(graph.goal.tenant)
    if attempt.is_suspect or (role and role.max_running) or (tenant and tenant.max_running):
        graph.outbox.tickets[task.spec.role] += 1  # A limited slot is free again.


def close_request(graph: Graph, request: RequestRecord, state: RequestState) -> None:
    request.state, request.decided_at = state, graph.now
    graph.save(request)
    graph.emit(f"request.{state}", request.task, request=request.id, by=request.by or request.decided_by)


def interrupt(graph: Graph, task: TaskRecord, outcome: str) -> None:
    """End whatever the task is doing or waiting for."""
    end_attempt(graph, task, outcome)
    if task.wait is not None and task.wait.key is not None:
        effect = graph.effects[task.wait.key]
        effect.state = "unknown"
        graph.save(effect)
    request = graph.requests.get(task.request or "")
    task.request = None
    # Several tasks may share one request for budget.
    if request is not None and request.state == "open" and request.kind != "budget":
        close_request(graph, request, "withdrawn")


def new_round(graph: Graph, task: TaskRecord, feedback: str | None = None) -> None:
    """The next attempt has the feedback, and nothing else of the old round."""
    for child in list(graph.descendants(task)):
        _drop_one(graph, child)
    _abandon_effects(graph, task)
    task.round += 1
    task.steps = task.retries = task.deaths = 0
    task.output = task.changes = task.finding = task.outage_since = None
    task.sources, task.caveats, task.reads, task.called = [], [], [], []
    task.items = None
    task.shown = {}
    if feedback:
        add_feedback(task, feedback)


def add_feedback(task: TaskRecord, feedback: str) -> None:
    task.feedback = [*task.feedback, feedback][-_MAX_FEEDBACK:]


def reset(graph: Graph, task: TaskRecord, feedback: str | None = None) -> None:
    """Take the task back to before it started."""
    interrupt(graph, task, "dropped")
    new_round(graph, task, feedback)
    task.is_launched = task.is_tolerated = task.is_approved = task.is_suspect = False
    task.failure = task.planned = task.base = task.started_at = task.ready_at = task.arguments = None
    task.corrections, task.checks = 0, []
    task.draft = None
    graph.move(task, "pending")


def reopen_group(graph: Graph, group: TaskRecord) -> None:
    """Let a planner task or a `for_each` go on, with the children that it has."""
    for child in graph.children(group):
        if child.kind == "check" or (child.is_look and child.state in OPEN):
            drop(graph, child)
    group.failure, group.output, group.is_tolerated = None, None, False
    if group.planned is not None:
        group.planned.past_failures = []
        group.planned.look = None
        group.planned.look_caveats = []
    graph.move(group, "expanded")


def drop(graph: Graph, task: TaskRecord) -> None:
    """Remove the task from its plan. Its layer goes with it."""
    for each in [task, *graph.descendants(task)]:
        _drop_one(graph, each)


def cancel_open(graph: Graph, tasks: Collection[TaskRecord]) -> None:
    for task in tasks:
        if task.state in OPEN:
            interrupt(graph, task, "cancelled")
            graph.move(task, "cancelled")


def _drop_one(graph: Graph, task: TaskRecord) -> None:
    interrupt(graph, task, "dropped")
    _abandon_effects(graph, task)
    task.changes = None
    graph.move(task, "dropped")


def _abandon_effects(graph: Graph, task: TaskRecord) -> None:
    for key in graph.effects_of.get(task.id, ()):
        effect = graph.effects[key]
        if effect.is_irreversible and not effect.is_abandoned:
            effect.is_abandoned = True
            graph.save(effect)
