"""The consequences of a transition, drawn until nothing more follows. A task starts the moment its inputs exist."""

from collections import Counter

from goalgraph_orchestrator.engine import budget
from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.goals import update_goal
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.inputs import inputs_of, variables_of
from goalgraph_orchestrator.engine.looks import conclude_look, deal_with_findings
from goalgraph_orchestrator.engine.permissions import irreversible_calls, planners_above, tool_facts
from goalgraph_orchestrator.engine.plans import (
    adopt,
    call_planner,
    deal_with_troubles,
    depth_of,
    has_catalogue,
    planned_of,
    start_planning,
)
from goalgraph_orchestrator.engine.preparations import Preparation, Prepared, prepare
from goalgraph_orchestrator.engine.records import ROOT, TaskRecord
from goalgraph_orchestrator.engine.requests import ask, ask_for_budget
from goalgraph_orchestrator.engine.results import conclude_check, gather_job, gathered
from goalgraph_orchestrator.engine.reuse import given_to, may_reuse, take_over
from goalgraph_orchestrator.engine.signals import start_wait
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.steering import has_calls_under_way, is_due_for_planner
from goalgraph_orchestrator.engine.tasks import add_helper, add_task
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.jsondata import content_hash

PREPARATION_SECONDS = 5.0
"""A preparation with no answer by then is handed out again, in case its replica died."""
PLANNER_PAUSE_SECONDS = 0.5
"""A replan waits this long, so that failures that arrive together lead to one."""
_MAX_COPIED_SPEC_BYTES = 1_000


def settle(graph: Graph) -> None:
    groups: dict[str, None] = {}
    if graph.goal.is_held:
        graph.agenda.clear()
    elif graph.is_steered:
        graph.agenda.append(ROOT)  # The call that its planner waits for may just have ended.
    while graph.agenda or groups:
        # Groups come last: only once all that can start has started does "no active child" mean the end.
        is_groups_turn = not graph.agenda
        task = graph.tasks[groups.popitem()[0] if is_groups_turn else graph.agenda.popleft()]
        if task.state == "pending":
            if not graph.index.unmet[task.id]:
                _prepare(graph, task, start_job(graph, task))
        elif not is_groups_turn:
            groups[task.id] = None
        elif task.state == "checking":
            if not graph.index.active_children[task.id]:
                conclude_check(graph, task)
        elif task.state == "expanded":
            (_advance_plan if task.kind == "planner" else _advance_elements)(graph, task)
    update_goal(graph)


def prepared(graph: Graph, job: Preparation, outcome: Prepared) -> None:
    """The answer to a preparation that was done outside the goal's lock."""
    task = graph.tasks[job.task]
    if task.state == "preparing" and task.preparation == job.number:
        _apply(graph, task, job, outcome)


def prepare_again(graph: Graph, task: TaskRecord) -> None:
    task.due_at = graph.now + PREPARATION_SECONDS
    graph.save(task)
    _hand_out(graph, task, gather_job(graph, task) if task.is_launched else start_job(graph, task))


def _prepare(graph: Graph, task: TaskRecord, job: Preparation) -> None:
    if job.is_light:
        _apply(graph, task, job, prepare(job, None, graph.world.settings.limits))
    else:
        task.preparation += 1
        graph.move(task, "preparing", due_at=graph.now + PREPARATION_SECONDS)
        _hand_out(graph, task, job)


def _hand_out(graph: Graph, task: TaskRecord, job: Preparation) -> None:
    job.number = task.preparation
    graph.outbox.preparations.append(job)


def _apply(graph: Graph, task: TaskRecord, job: Preparation, outcome: Prepared) -> None:
    if outcome.failure is None:
        (gathered if job.is_gathering else start)(graph, task, outcome)
    elif job.is_gathering and task.kind == "planner":
        # A conflict, or a result that cannot be made, is for this plan's planner to mend.
        culprit = add_helper(graph, task, "check", role=task.spec.role, objective="Put the results together")
        fail(graph, culprit, outcome.failure)
        if task.state == "preparing":
            graph.move(task, "expanded")
    else:
        fail(graph, task, outcome.failure)


def _advance_plan(graph: Graph, owner: TaskRecord) -> None:
    planned, index = planned_of(owner), graph.index
    if planned.planner is not None:
        if graph.tasks[planned.planner].state in OPEN:
            return
        if planned.look is not None and graph.tasks[planned.planner].state != "dropped":
            conclude_look(graph, owner, graph.tasks[planned.planner])
            graph.attend(owner)
            return
        planned.planner = None
        planned.look = None
        graph.save(owner)
    if planned.proposal is not None:
        adopt(graph, owner, planned.proposal)
    elif owner.id == ROOT and is_due_for_planner(graph):
        if not has_calls_under_way(graph):
            call_planner(graph, owner)
    elif any(graph.tasks[name].state == "failed" for name in index.troubles[owner.id]):
        deal_with_troubles(graph, owner)
    elif index.troubles[owner.id]:
        deal_with_findings(graph, owner)
    elif not planned.revision:
        call_planner(graph, owner)
    elif not index.active_children[owner.id]:
        _prepare(graph, owner, gather_job(graph, owner))


def _advance_elements(graph: Graph, group: TaskRecord) -> None:
    index, most = graph.index, group.spec.max_failures
    if most is not None and len(index.tolerated[group.id]) > most:
        failures = [graph.tasks[name].failure for name in sorted(index.tolerated[group.id])[:10]]
        message = f"more than {most} elements failed"
        evidence = [f"{each.task}: {each.message}" for each in failures if each]
        fail(graph, group, Failure(code="too_many_failures", message=message, evidence=evidence))
    elif not index.active_children[group.id]:
        if trouble := next(iter(index.troubles[group.id]), None):
            failure = graph.tasks[trouble].failure
            assert failure is not None
            fail(graph, group, failure)
        else:
            _prepare(graph, group, gather_job(graph, group))


def start_job(graph: Graph, task: TaskRecord) -> Preparation:
    """What has to be worked out before the task can start."""
    parent = graph.tasks[task.parent] if task.parent else None
    needs = [graph.tasks[name] for name in task.needs]
    if parent is not None and task.kind in ("review", "check"):
        bases = [parent.changes]
    elif parent is not None and task.is_look:
        bases = [_changes_to_look_at(graph, parent)]
    else:
        bases = [need.changes for need in needs] or [parent.base if parent else None]
    job = Preparation(
        graph.goal.id, graph.goal.tenant, graph.goal.tree, task.id, list(dict.fromkeys(filter(None, bases)))
    )
    job.skip = bool(needs) and not task.is_helper and all(need.state == "skipped" for need in needs)
    spec = task.spec
    if task.kind == "wait" or (spec.approval and not task.is_approved and task.kind != "for_each"):
        job.stated = spec.model_dump(mode="json", include={"objective", "args", "wait"}, exclude_defaults=True)
        job.item = task.item
    if not job.skip and (spec.when or spec.for_each or job.stated):
        job.when, job.for_each = spec.when, spec.for_each
        job.inputs, job.variables = inputs_of(graph, task), variables_of(graph, task)
    if not job.skip and may_reuse(graph, task):
        job.refresh, job.given = graph.goal.refresh, given_to(graph, task)
    return job


def _changes_to_look_at(graph: Graph, owner: TaskRecord) -> str | None:
    """An early look sees the files as the first task with a finding left them, since a merge could fail."""
    if owner.state == "checking":
        return owner.changes
    troubles = (graph.tasks[name] for name in graph.index.troubles[owner.id])
    return next((task.changes for task in troubles), owner.base)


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
        _ask_for_approval(graph, task, prepared.stated or Value())
    elif prepared.wait is not None:
        task.is_launched = True
        start_wait(graph, task, prepared.wait)
    elif task.kind == "planner" and (depth := depth_of(graph, task)) > graph.goal.budget["depth"]:
        ask_for_budget(graph, task, "depth", depth)
    else:
        task.is_launched = True
        _launch(graph, task)


def _ask_for_approval(graph: Graph, task: TaskRecord, stated: Value) -> None:
    """The person sees real values. Those too large for the request's own row stand beside it, as `args`."""
    spec, catalogue = task.spec, graph.world.catalogue
    facts = tool_facts(catalogue, spec.role, spec.tool) or {"irreversible": irreversible_calls([spec], catalogue)}
    detail = {"task": spec.model_dump(mode="json", exclude_defaults=True) | (stated.inline or {}), **facts}
    message = f"The task {task.id} needs approval before it starts."
    ask(graph, task, "task", f"task {task.id}", message, detail, stated if stated.blob else None)


def _launch(graph: Graph, task: TaskRecord) -> None:
    if task.kind == "planner":
        task.started_at = graph.now
        start_planning(graph, task)
        if task.feedback and (planner := planned_of(task).planner):
            graph.tasks[planner].feedback = task.feedback
    elif task.is_look and graph.tasks[str(task.parent)].state == "checking":
        graph.move(task, "ready")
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
        ask_for_budget(graph, task, "tasks", needed, budget.room_for(graph, [element] * len(items)))
        return
    goal.planned_tasks = needed
    task.is_launched, task.started_at = True, graph.now
    graph.move(task, "expanded", items=len(items))
    content = element.model_dump_json(exclude_defaults=True).encode()
    if spec_key := content_hash(content)[:16] if len(content) > _MAX_COPIED_SPEC_BYTES else None:
        graph.outbox.rows.specs[spec_key] = element
    seen: Counter[str] = Counter()
    for number, item in enumerate(items):
        child, name = add_task(graph, task, f"{task.id}[{number}]", element, item=item), item.blob or repr(item.inline)
        child.feedback, child.occurrence, child.spec_key = task.feedback, seen[name], spec_key
        seen[name] += 1
