"""A new goal."""

from dataclasses import dataclass, field, replace

from goalgraph_orchestrator.coordinator.transitions.budget import ceiling, initial_budget
from goalgraph_orchestrator.coordinator.transitions.graph import Graph, World
from goalgraph_orchestrator.coordinator.transitions.revisions import accept_persons_plan
from goalgraph_orchestrator.records import ROOT, EffectRecord, GoalRecord, Planned, Refresh, TaskRecord
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import PLANNER, Plan, TaskSpec
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.plans.references import escape


@dataclass(frozen=True)
class Inheritance:
    """What a refreshed goal takes from the earlier one at once."""

    refresh: Refresh
    effects: list[EffectRecord]
    approved: list[str]
    room: dict[str, float]
    """The limits that the earlier plan needed."""


@dataclass(frozen=True)
class NewGoal:
    """A submission that has been checked, with its files already in the blob store."""

    id: str
    tenant: str
    submitted_by: str
    brief: Brief
    plan: Plan | None
    variables: dict[str, Value]
    tree: str | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None
    inheritance: Inheritance | None = None
    warnings: list[str] = field(default_factory=list)


def single_task_plan(brief: Brief) -> Plan:
    task = TaskSpec(
        id="task",
        role=str(brief.role),
        objective=escape(str(brief.goal)),
        writes=["**"],
        output_schema=brief.output_schema,
        checks=brief.checks,
    )
    return Plan(tasks=[task], result="${task}")


def create(new: NewGoal, world: World) -> Graph:
    brief, is_planned = new.brief, new.plan is None
    goal = GoalRecord(
        id=new.id,
        tenant=new.tenant,
        submitted_by=new.submitted_by,
        created_at=world.now,
        state="planning" if is_planned else "running",
        budget=initial_budget(brief.budget, world.settings, new.tenant),
        fixed_limits=list(brief.budget.given()),
        tree=new.tree,
        idempotency_key=new.idempotency_key,
        fingerprint=new.fingerprint,
        answers_in_text=(is_planned or bool(brief.role)) and brief.output_schema is None and not brief.plan_only,
        counting_since=world.now,
        warnings=new.warnings,
    )
    graph = Graph(goal, brief, world)
    graph.emit("goal.submitted", by=new.submitted_by)
    spec = TaskSpec(
        id="goal",
        role=PLANNER,
        objective=escape((brief.goal or "").strip() or (new.plan and new.plan.description) or "Carry out the plan."),
        tools=brief.allow.tools,
        reads=brief.allow.reads,
        writes=["**"] if brief.allow.writes is None else brief.allow.writes,
        # With `role`, the one task has these itself, so that it can correct itself.
        output_schema=None if brief.role else brief.output_schema,
        checks=[] if brief.role else brief.checks,
    )
    may_replan = is_planned if brief.replan is None else brief.replan
    root = TaskRecord(ROOT, "planner", spec, 0, planned=Planned(may_replan, is_planned, variables=new.variables))
    graph.save(root)
    if new.plan is not None:
        accept_persons_plan(graph, root, new.plan, new.submitted_by)
    if new.inheritance is not None:
        _inherit(graph, new.inheritance)
    graph.attend(root)
    return graph


def _inherit(graph: Graph, inheritance: Inheritance) -> None:
    goal, most = graph.goal, ceiling(graph.world.settings, graph.goal.tenant)
    goal.refresh, goal.approved = replace(inheritance.refresh), list(inheritance.approved)
    for name, amount in inheritance.room.items():
        goal.budget[name] = max(goal.budget[name], min(amount, most.get(name, amount)))
    for effect in inheritance.effects:
        graph.save(replace(effect))
