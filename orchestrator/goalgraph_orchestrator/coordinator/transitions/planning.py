"""When the planner is called: for a first plan, and for a pivot. And when a person is, instead."""

from goalgraph_orchestrator.coordinator.transitions.asking import ask, ask_for_budget
from goalgraph_orchestrator.coordinator.transitions.authority import planners_above
from goalgraph_orchestrator.coordinator.transitions.budget import budget_left
from goalgraph_orchestrator.coordinator.transitions.children import add_helper, plan_tasks
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.inputs import needed_tasks
from goalgraph_orchestrator.coordinator.transitions.ladder import fail
from goalgraph_orchestrator.coordinator.transitions.revisions import (
    catalogue_for,
    clear_trouble,
    current_plan,
    planned_of,
    require_valid,
)
from goalgraph_orchestrator.coordinator.transitions.rounds import drop
from goalgraph_orchestrator.records import ROOT, Planned, TaskRecord
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Planning, Progress, Proposal, describe_call
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.changes import plan_digest
from goalgraph_shared.problems import InvalidInput

CATALOGUE_GRACE_SECONDS = 15.0
_SURVEYOR = "researcher"
_MAX_SHOWN = 200


def depth_of(graph: Graph, owner: TaskRecord) -> int:
    return len(list(planners_above(graph.tasks, owner)))


def start_planning(graph: Graph, owner: TaskRecord) -> None:
    if owner.planned is None:
        outer = planned_of(next(planners_above(graph.tasks, owner))).variables
        variables = outer | {each.spec.id: each.output or Value() for each in needed_tasks(graph, owner)}
        if owner.item is not None:
            variables["item"] = owner.item
        owner.planned = Planned(may_replan=graph.brief.replan is not False, variables=variables)
    graph.move(owner, "expanded")
    if owner.planned.proposal is None:
        call_planner(graph, owner)


def call_planner(graph: Graph, owner: TaskRecord) -> None:
    planned = planned_of(owner)
    surveys = [child.id for child in graph.children(owner) if child.kind == "survey" and child.is_done]
    if not surveys and (graph.goal.tree or owner.base):
        # Any role can survey, so use one that this goal may use, and so has workers for.
        roles = [name for name in catalogue_for(graph, owner).roles if name != PLANNER]
        role = _SURVEYOR if _SURVEYOR in roles or not roles else roles[0]
        survey = add_helper(graph, owner, "survey", role=role, objective=owner.spec.objective, on_failure="continue")
        survey.item, surveys = owner.item, [survey.id]
    planner = add_helper(graph, owner, "plan", needs=surveys, role=PLANNER, objective=owner.spec.objective)
    planner.item = owner.item
    if planned.advice is not None:
        planner.feedback = [f"Advice from a person: {planned.advice}"]
    planned.planner, planned.advice = planner.id, None
    graph.save(owner)


def has_catalogue(graph: Graph, planner: TaskRecord) -> bool:
    """Workers start in any order. Give them a moment, then plan with those that have come."""
    catalogue = catalogue_for(graph, graph.tasks[str(planner.parent)])
    has_come = [name in catalogue.tools for name in catalogue.roles if name != PLANNER]
    # A role that never gets a worker must not hold up every goal.
    since = min(graph.goal.created_at, graph.world.catalogue_changed_at)
    return all(has_come) or (any(has_come) and graph.now - since > CATALOGUE_GRACE_SECONDS)


def planning_for(graph: Graph, owner: TaskRecord) -> Planning:
    goal, planned, tasks = graph.goal, planned_of(owner), plan_tasks(graph, owner)
    catalogue = catalogue_for(graph, owner)
    may_nest = depth_of(graph, owner) < goal.budget["depth"]
    in_use = {task.spec.role for task in tasks}
    usable = [
        name for name in catalogue.roles if name in in_use or (may_nest if name == PLANNER else name in catalogue.tools)
    ]
    troubles = [graph.tasks[name] for name in graph.index.troubles[owner.id]]
    shown = [*troubles, *(task for task in tasks if not task.is_trouble)][: max(_MAX_SHOWN, len(troubles))]
    return Planning(
        catalogue=Catalogue({name: catalogue.roles[name] for name in usable}, catalogue.tools),
        max_tasks=max(1, int(goal.budget["tasks"]) - goal.planned_tasks) + len(tasks),
        budget_left=budget_left(graph),
        output_schema=owner.spec.output_schema,
        goal_checks=[str(check) for check in owner.spec.checks],
        nested=owner.id != ROOT,
        may_ask=not graph.brief.unattended,
        revision=planned.revision,
        plan=current_plan(graph, owner),
        progress=[
            Progress(
                id=f"@{task.kind}" if task.is_helper else task.spec.id,
                state=task.state,
                output=task.output,
                failure=task.failure if task.is_trouble and task.state == "failed" else None,
                finding=task.finding,
            )
            for task in shown
        ],
        effects=[
            f"{effect.task}: {describe_call(effect.tool, effect.args.inline)}: {effect.state}"
            for effect in graph.effects.values()
            if effect.state != "absent"
        ][-_MAX_SHOWN:],
    )


def proposal_fault(graph: Graph, owner: TaskRecord, proposal: Proposal | None) -> Failure | None:
    """The planner has checked its own proposal, but only the coordinator decides."""
    try:
        if proposal is None or proposal.revision != planned_of(owner).revision:
            raise InvalidInput("the proposal does not change the current revision")
        require_valid(graph, owner, proposal.plan, by_model=True)
    except InvalidInput as error:
        return Failure(code="invalid_plan", message=str(error))
    if plan_digest(proposal.plan) in planned_of(owner).failed_plans:
        return Failure(code="loop", message="the planner proposed a plan that has already failed")
    return None


def deal_with_troubles(graph: Graph, owner: TaskRecord) -> None:
    """Pivot, escalate, or fail once the independent branches have finished."""
    planned = planned_of(owner)
    troubles = [graph.tasks[name] for name in graph.index.troubles[owner.id]]
    failures = [task.failure for task in troubles if task.failure and task.state == "failed"]
    if planned.may_replan and planned.revision and all(failure.fault != "final" for failure in failures):
        _pivot(graph, owner, troubles, failures)
    elif findings := [task for task in troubles if task.finding is not None]:
        for task in findings:
            clear_trouble(graph, task)
    elif not graph.index.active_children[owner.id]:
        fail(graph, owner, next((each for each in failures if each.fault == "final"), failures[0]))


def _pivot(graph: Graph, owner: TaskRecord, troubles: list[TaskRecord], failures: list[Failure]) -> None:
    goal, planned = graph.goal, planned_of(owner)
    signature = digest(sorted((task.failure.message if task.failure else task.finding or "") for task in troubles))
    if planned.advice is None:
        if gave_up := next((task for task in troubles if task.kind == "plan"), None):
            assert gave_up.failure is not None
            _escalate(graph, owner, failures, f"Replanning did not help: {gave_up.failure.message}.")
            return
        if signature in planned.past_failures:
            _escalate(graph, owner, failures, "The same failure came again after a replan.")
            return
    if goal.replans >= goal.budget["replans"]:
        if graph.brief.unattended:
            _stop_replanning(graph, owner)
        else:
            ask_for_budget(graph, owner, "replans", goal.replans + 1)
        return
    for task in troubles:
        if task.kind == "plan":
            drop(graph, task)
    goal.replans += 1
    planned.past_failures.append(signature)
    if failures and (plan := current_plan(graph, owner)):
        planned.failed_plans.append(plan_digest(plan))
    call_planner(graph, owner)


def _escalate(graph: Graph, owner: TaskRecord, failures: list[Failure], why: str) -> None:
    if graph.brief.unattended:
        _stop_replanning(graph, owner)
        return
    message = f"{why} Approve to try again, answer to advise the planner, or reject to fail."
    detail = {"failures": [failure.model_dump(mode="json") for failure in failures[:_MAX_SHOWN]]}
    ask(graph, owner, "failure", f"failure {owner.id}", message, detail)


def _stop_replanning(graph: Graph, owner: TaskRecord) -> None:
    planned_of(owner).may_replan = False
    graph.save(owner)
    graph.attend(owner)
