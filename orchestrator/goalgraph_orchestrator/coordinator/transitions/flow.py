"""Drawing the consequences of a transition, until nothing more follows."""

from goalgraph_orchestrator.coordinator.preparation import Preparation, Prepared, prepare
from goalgraph_orchestrator.coordinator.transitions.children import add_helper
from goalgraph_orchestrator.coordinator.transitions.completing import conclude_check, gather_job, gathered
from goalgraph_orchestrator.coordinator.transitions.goal_state import update_goal
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.ladder import fail
from goalgraph_orchestrator.coordinator.transitions.planning import call_planner, deal_with_troubles
from goalgraph_orchestrator.coordinator.transitions.revisions import adopt, planned_of
from goalgraph_orchestrator.coordinator.transitions.starting import start, start_job
from goalgraph_orchestrator.coordinator.transitions.states import OPEN
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_shared.contracts.outcome import Failure

PREPARATION_SECONDS = 5.0
"""A preparation with no answer by then is handed out again, in case its replica died."""


def settle(graph: Graph) -> None:
    groups: dict[str, None] = {}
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
        planned.planner = None
        graph.save(owner)
    if planned.proposal is not None:
        adopt(graph, owner, planned.proposal)
    elif index.troubles[owner.id]:
        deal_with_troubles(graph, owner)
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
