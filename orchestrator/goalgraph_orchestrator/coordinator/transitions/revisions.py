"""A proposed plan becomes a numbered revision."""

from datetime import UTC, datetime
from typing import Any

from goalgraph_orchestrator.coordinator.transitions import budget
from goalgraph_orchestrator.coordinator.transitions.asking import ask, ask_for_budget
from goalgraph_orchestrator.coordinator.transitions.authority import (
    beyond,
    goal_catalogue,
    plan_authority,
    planners_above,
)
from goalgraph_orchestrator.coordinator.transitions.children import add_task, child_id, plan_tasks
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.rounds import drop, reset
from goalgraph_orchestrator.records import ROOT, Planned, TaskRecord
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.views import RevisionView
from goalgraph_shared.contracts.work import Proposal
from goalgraph_shared.plans.changes import Difference, difference
from goalgraph_shared.plans.graph import edges_of, remaining_seconds
from goalgraph_shared.plans.validation import validate_plan

_UNKNOWN_TOOL_SECONDS = 1.0
_UNKNOWN_AGENT_SECONDS = 10.0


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
        ask(graph, owner, "plan", f"plan {owner.id}", message, _for_approval(graph, proposal, more))
    else:
        goal.planned_tasks = needed
        _install(graph, owner, proposal, changes)


def _for_approval(graph: Graph, proposal: Proposal, more: list[str]) -> dict[str, Any]:
    catalogue, irreversible = graph.world.catalogue, []
    for spec in proposal.plan.tasks:
        usable = catalogue.roles[spec.role].tools if spec.tools is None else spec.tools
        for name in [spec.tool] if spec.tool else usable:
            if (info := catalogue.tool(spec.role, name)) and info.effect == "irreversible":
                irreversible.append({"task": spec.id, "tool": name})
    return {
        "plan": proposal.plan.to_data(),
        "reason": proposal.reason,
        "needs": more,
        "irreversible": irreversible,
        "budget": dict(graph.goal.budget),
    }


def _install(graph: Graph, owner: TaskRecord, proposal: Proposal, changes: Difference) -> None:
    planned, plan = planned_of(owner), proposal.plan
    graph.goal.revision += 1
    # A planner that picks a recipe gives the values of its inputs as defaults.
    for name, schema in plan.inputs.items():
        if "default" in schema and (planned.proposal_by == "planner" or name not in planned.variables):
            planned.variables[name] = Value(inline=schema["default"])
    for name in changes.dropped:
        drop(graph, graph.tasks[child_id(owner, name)])
    edges, fresh = edges_of(plan), {*changes.added, *changes.changed}
    ranks = remaining_seconds(edges, {spec.id: _estimate(graph, spec) for spec in plan.tasks})
    for spec in plan.tasks:
        if spec.id in fresh:
            needs = [child_id(owner, name) for name in edges[spec.id]]
            add_task(graph, owner, child_id(owner, spec.id), spec, needs=needs, rank=owner.rank + ranks[spec.id])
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
        plan=plan.to_data(),
        created_at=datetime.fromtimestamp(graph.now, UTC),
    )
    graph.outbox.rows.revisions.append(revision)
    facts = {"revision": revision.number, "reason": revision.reason, "tasks": len(plan.tasks)}
    graph.emit("plan.revised", revision.task, **facts, replan=planned.revision > 0)
    planned.revision, planned.result = revision.number, plan.result
    planned.proposal, planned.troubles_seen = None, []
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
    unknown = _UNKNOWN_TOOL_SECONDS if spec.tool else _UNKNOWN_AGENT_SECONDS
    return graph.world.durations.get((spec.role, spec.tool), unknown)
