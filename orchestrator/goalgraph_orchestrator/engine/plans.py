"""Plans: when the planner is called, and how its proposal becomes a numbered revision."""

from datetime import UTC, datetime
from typing import Any

from goalgraph_orchestrator.engine import budget
from goalgraph_orchestrator.engine.budget import budget_left
from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.inputs import needed_tasks
from goalgraph_orchestrator.engine.permissions import (
    beyond,
    goal_catalogue,
    irreversible_calls,
    plan_authority,
    planners_above,
    tool_facts,
)
from goalgraph_orchestrator.engine.records import ROOT, Planned, TaskRecord
from goalgraph_orchestrator.engine.requests import ask, ask_for_budget
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.steering import follow_revision
from goalgraph_orchestrator.engine.tasks import add_helper, add_task, child_id, drop, plan_tasks, reset
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.plan import PLANNER, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.views import RevisionView
from goalgraph_shared.contracts.work import Extent, Look, Planning, Progress, Proposal, describe_call
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.graph import Difference, difference, edges_of, plan_digest, remaining_seconds
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.problems import InvalidInput

_UNKNOWN_TOOL_SECONDS = 1.0
_UNKNOWN_AGENT_SECONDS = 10.0
CATALOGUE_GRACE_SECONDS = 15.0
_SURVEYOR = "researcher"
_MAX_SHOWN = 200
_MAX_CAUSES = 20


def planned_of(owner: TaskRecord) -> Planned:
    assert owner.planned is not None, f"{owner.id} owns no plan"
    return owner.planned


def catalogue_for(graph: Graph, owner: TaskRecord) -> Catalogue:
    """A sub-plan inherits at most its parent's tools."""
    catalogue = goal_catalogue(graph.world.catalogue, graph.world.settings, graph.goal.tenant, graph.brief)
    for each in (owner, *planners_above(graph.tasks, owner)):
        catalogue = catalogue.narrowed(None, each.spec.tools)
    return catalogue


def current_plan(graph: Graph, owner: TaskRecord) -> Plan | None:
    specs = [task.spec for task in plan_tasks(graph, owner)]
    return Plan(tasks=specs, result=planned_of(owner).result) if specs else None


def require_valid(graph: Graph, owner: TaskRecord, plan: Plan, *, by_model: bool) -> None:
    variables, trusted = planned_of(owner).variables, current_plan(graph, owner)
    validate_plan(plan, catalogue_for(graph, owner), inputs=variables, by_model=by_model, trusted=trusted)


def adopt(graph: Graph, owner: TaskRecord, proposal: Proposal) -> None:
    """Put the proposal into effect, unless budget or a person's approval is missing."""
    goal, plan = graph.goal, proposal.plan
    if graph.brief.plan_only:
        owner.output = Value(inline=plan.to_data())
        graph.move(owner, "succeeded")
        return
    changes = difference({task.spec.id: task.spec for task in plan_tasks(graph, owner)}, plan)
    needed = goal.planned_tasks + len(changes.added)
    if needed > goal.budget["tasks"]:
        ask_for_budget(graph, owner, "tasks", needed)
    elif graph.brief.approve_plan and (more := beyond(plan_authority(plan, graph.world.catalogue), goal.approved)):
        message = "The new plan needs more than was approved." if goal.approved else "The plan needs approval."
        ask(graph, owner, "plan", f"plan {owner.id}", message, _for_approval(graph, owner, proposal, more))
    else:
        goal.planned_tasks = needed
        _install(graph, owner, proposal, changes)


def _for_approval(graph: Graph, owner: TaskRecord, proposal: Proposal, more: list[str]) -> dict[str, Any]:
    catalogue, plan = graph.world.catalogue, proposal.plan
    defaults = {
        spec.id: {name: value for name, value in facts["defaults"].items() if name not in spec.args}
        for spec in plan.tasks
        if (facts := tool_facts(catalogue, spec.role, spec.tool))
    }
    return {
        "plan": plan.to_data(),
        "reason": proposal.reason,
        "needs": more,
        "irreversible": irreversible_calls(plan.tasks, catalogue),
        "task_defaults": {name: each for name, each in defaults.items() if each},
        "variables": {name: value.model_dump() for name, value in _variables_for(planned_of(owner), plan).items()},
        "budget": dict(graph.goal.budget),
    }


def _variables_for(planned: Planned, plan: Plan) -> dict[str, Value]:
    """A planner that picks a recipe gives the values of its inputs as defaults."""
    return planned.variables | {
        name: Value(inline=schema["default"])
        for name, schema in plan.inputs.items()
        if "default" in schema and (planned.proposal_by == "planner" or name not in planned.variables)
    }


def _install(graph: Graph, owner: TaskRecord, proposal: Proposal, changes: Difference) -> None:
    planned, plan = planned_of(owner), proposal.plan
    graph.goal.revision += 1
    planned.variables = _variables_for(planned, plan)
    troubles = [graph.tasks[name] for name in planned.troubles_seen[:_MAX_CAUSES]]
    failures = [task.failure for task in troubles if task.failure and task.state == "failed"]
    findings = [f"{task.id} found: {task.finding}" for task in troubles if task.finding]
    for name in changes.dropped:
        drop(graph, graph.tasks[child_id(owner, name)])
    edges, fresh = edges_of(plan), {*changes.added, *changes.changed}
    ranks = remaining_seconds(edges, {spec.id: _estimate(graph, spec) for spec in plan.tasks})
    for spec in plan.tasks:
        if spec.id in fresh:
            needs = [child_id(owner, name) for name in edges[spec.id]]
            task = add_task(graph, owner, child_id(owner, spec.id), spec, needs=needs, rank=owner.rank + ranks[spec.id])
            task.waiting_since = None
    for name in planned.troubles_seen:
        if graph.tasks[name].is_trouble:
            clear_trouble(graph, graph.tasks[name], is_mended=bool(fresh or changes.dropped))
    revision = RevisionView(
        number=graph.goal.revision,
        task=None if owner.id == ROOT else owner.id,
        reason=proposal.reason,
        by=planned.proposal_by,
        added=changes.added,
        changed=changes.changed,
        dropped=changes.dropped,
        failures=failures,
        prompted_by=[*findings, *planned.directions[planned.directions_met : planned.directions_seen]],
        plan=plan.to_data(),
        created_at=datetime.fromtimestamp(graph.now, UTC),
    )
    graph.outbox.rows.revisions.append(revision)
    facts = {"revision": revision.number, "reason": revision.reason, "tasks": len(plan.tasks)}
    graph.emit("plan.revised", revision.task, **facts, replan=planned.revision > 0)
    planned.revision, planned.result = revision.number, plan.result
    planned.is_models_plan = proposal.by_model and planned.proposal_by in ("planner", "refresh")
    planned.look_caveats = []
    planned.proposal, planned.troubles_seen = None, []
    if planned.directions_met < planned.directions_seen:
        planned.directions_met = planned.directions_seen
        follow_revision(graph)
    graph.save(owner)
    graph.attend(owner)


def clear_trouble(graph: Graph, task: TaskRecord, *, is_mended: bool = False) -> None:
    """The plan goes on with this task: a failed one runs again, and a finding that nothing mended becomes a caveat."""
    if task.finding is not None:
        task.caveats, task.finding = task.caveats if is_mended else [*task.caveats, task.finding], None
        graph.save(task)
        graph.attend(task)
    elif task.is_helper:
        drop(graph, task)
    else:
        reset(graph, task)


def accept_persons_plan(graph: Graph, owner: TaskRecord, plan: Plan, by: str, reason: str = "") -> None:
    planned = planned_of(owner)
    planned.proposal, planned.proposal_by = Proposal(plan=plan, reason=reason), by
    budget.make_room(graph, plan.tasks)
    graph.save(owner)


def _estimate(graph: Graph, spec: TaskSpec) -> float:
    if spec.estimate_seconds is not None:
        return spec.estimate_seconds
    unknown = _UNKNOWN_TOOL_SECONDS if spec.objective is None else _UNKNOWN_AGENT_SECONDS
    return graph.world.durations.get((spec.role, spec.tool), unknown)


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


def stages_left(graph: Graph, owner: TaskRecord) -> int:
    """A person who asks for a look at their own plan lets it plan on, unless they rule that out."""
    has_asked_for_look = graph.brief.verify and graph.brief.replan is None
    if not (planned_of(owner).may_replan or has_asked_for_look):
        return 0
    return max(0, int(graph.goal.budget["stages"]) - graph.goal.stages)


def call_planner(graph: Graph, owner: TaskRecord, look: Look | None = None) -> None:
    planned = planned_of(owner)
    surveys = [
        child.id for child in graph.children(owner) if child.kind == "survey" and (child.is_done or child.state in OPEN)
    ]
    if not surveys and look is None and (graph.goal.tree or owner.base):
        # Any role can survey, so use one that this goal may use, and so has workers for.
        roles = [name for name in catalogue_for(graph, owner).roles if name != PLANNER]
        role = _SURVEYOR if _SURVEYOR in roles or not roles else roles[0]
        survey = add_helper(graph, owner, "survey", role=role, objective=owner.spec.objective, on_failure="continue")
        survey.item, surveys = owner.item, [survey.id]
    fields: dict[str, Any] = {"role": PLANNER, "objective": owner.spec.objective}
    if look is not None:
        # A look that fails must not cost the work that is finished.
        fields |= {"id": "look", "on_failure": "continue"}
    planner = add_helper(graph, owner, "plan", needs=surveys, **fields)
    planned.look = look
    planner.item = owner.item
    if planned.advice is not None:
        planner.feedback = [f"Advice from a person: {planned.advice}"]
    planned.planner, planned.advice, planned.directions_seen = planner.id, None, len(planned.directions)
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
    shown = [*troubles, *(task for task in tasks if not task.is_trouble)]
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
                caveats=task.caveats,
                tolerated=_tolerated_failures(graph, task),
            )
            for task in shown
        ],
        effects=[
            f"{effect.task}: {describe_call(effect.tool, effect.args.inline)}: {effect.state}"
            for effect in graph.effects.values()
            if effect.state != "absent"
        ][-_MAX_SHOWN:],
        look=planned.look,
        stages_left=_stages_on_offer(graph, owner),
        shown=_files_shown(graph, owner),
    )


def _stages_on_offer(graph: Graph, owner: TaskRecord) -> int:
    if graph.brief.plan_only or (graph.brief.verify is False and planned_of(owner).look is None):
        return 0
    return stages_left(graph, owner)


def _tolerated_failures(graph: Graph, task: TaskRecord) -> list[Failure]:
    failed = [each for each in (task, *graph.children(task)) if each.state == "failed" and each.is_tolerated]
    return [each.failure for each in failed[:_MAX_SHOWN] if each.failure is not None]


def _files_shown(graph: Graph, owner: TaskRecord) -> dict[str, Extent]:
    shown: dict[str, Extent] = {}
    for task in graph.descendants(owner):
        if task.state == "succeeded" and not task.is_helper:
            shown.update((path, extent) for path, extent in task.shown.items() if shown.get(path) != "whole")
    return shown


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
    elif not graph.index.active_children[owner.id] or (owner.id == ROOT and graph.is_steered):
        # Branches that wait for a revision would never finish.
        fail(graph, owner, next((each for each in failures if each.fault == "final"), failures[0]))


def _pivot(graph: Graph, owner: TaskRecord, troubles: list[TaskRecord], failures: list[Failure]) -> None:
    goal, planned = graph.goal, planned_of(owner)
    signature = digest(sorted(failure.message for failure in failures))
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
