"""A new goal, and how its state follows from its tasks and requests."""

from dataclasses import dataclass, field, replace

from goalgraph_orchestrator.engine.budget import ceiling, initial_budget
from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.plans import accept_persons_plan, planned_of
from goalgraph_orchestrator.engine.records import (
    ROOT,
    EffectRecord,
    Exchange,
    GoalRecord,
    Planned,
    Refresh,
    Summary,
    TaskRecord,
)
from goalgraph_orchestrator.engine.requests import waiting_on
from goalgraph_orchestrator.engine.results import summarise
from goalgraph_orchestrator.engine.states import OPEN, WORKING
from goalgraph_orchestrator.engine.tasks import close_request
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.plan import PLANNER, Plan, TaskSpec
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import GoalState, Reason
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import escape
from goalgraph_shared.text import shorten

TITLE_CHARS = 200
_PARTS_NAMED = 3
_PART_CHARS = 40


@dataclass(frozen=True)
class Sender:
    """On whose behalf a goal is admitted."""

    name: str
    tenant: str
    key_id: str | None = field(default=None, kw_only=True)
    """None for a key from the settings."""


@dataclass(frozen=True)
class Inheritance:
    """What a refreshed goal takes from the earlier one at once."""

    refresh: Refresh
    effects: list[EffectRecord]
    approved: list[str]
    room: dict[str, float]
    """The limits that the earlier plan needed."""
    directions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Legacy:
    """What a follow-up takes from the goal before it. It is copied, and so outlives that goal."""

    earlier: list[Exchange]
    tree: str | None
    """The files as that goal left them, under the follow-up's own."""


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
    legacy: Legacy | None = None
    """None while the goal that it follows has not ended."""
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


def _title_of(plan: Plan, inputs: dict[str, Value]) -> str:
    """Goals that share a plan are told apart by their inputs."""

    def named(spec: TaskSpec) -> str:
        return spec.id if spec.tool == spec.id else f"{spec.id}: {spec.tool or shorten(spec.purpose, _PART_CHARS)}"

    more = len(plan.tasks) - _PARTS_NAMED
    tasks = ", ".join(map(named, plan.tasks[:_PARTS_NAMED])) + (f" and {more:,} more" if more > 0 else "")
    simple = [(name, each.inline) for name, each in inputs.items() if isinstance(each.inline, str | int | float)]
    given = ", ".join(f"{name}={shorten(as_text(value), _PART_CHARS)}" for name, value in simple[:_PARTS_NAMED])
    return shorten((plan.description or "").strip() or tasks, TITLE_CHARS // 2) + (f" ({given})" if given else "")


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
        title=None if new.plan is None or (brief.goal or "").strip() else _title_of(new.plan, new.variables),
        tree=new.tree,
        idempotency_key=new.idempotency_key,
        fingerprint=new.fingerprint,
        answers_in_text=(is_planned or bool(brief.role)) and brief.output_schema is None and not brief.plan_only,
        counting_since=world.now,
        warnings=new.warnings,
        awaits=brief.follows,
        concurrency_key=brief.concurrency_key,
        is_queued=brief.concurrency_key is not None,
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
    if new.legacy is not None:
        _take_legacy(graph, new.legacy)
    graph.attend(root)
    return graph


def follow(graph: Graph, legacy: Legacy) -> None:
    """The goal that this one follows has ended."""
    if graph.goal.awaits is not None and not graph.has_ended:
        _take_legacy(graph, legacy)
        _release(graph)


def take_turn(graph: Graph) -> None:
    """No other goal holds its concurrency key, or is before it in the queue."""
    if graph.goal.is_queued and not graph.has_ended:
        graph.goal.is_queued = False
        _release(graph)


def set_aside(graph: Graph, cause: str) -> None:
    """The goal keeps breaking the coordinator. Without tasks, which could not be read, only its own record changes."""
    message = f"the goal was set aside: {cause}; the service's log has more, and `retry` goes on once that is mended"
    if graph.tasks:
        fail(graph, graph.root, Failure(code="internal_error", message=message, fault="final"))
        return
    goal = graph.goal
    goal.state, goal.reason = "failed", Reason(code="internal_error", message=message)
    goal.spent_seconds, goal.counting_since = goal.seconds(graph.now), None
    goal.ended_at, goal.wake_at = graph.now, None
    graph.emit("goal.failed", **goal.reason.model_dump())


def _take_legacy(graph: Graph, legacy: Legacy) -> None:
    graph.goal.awaits, graph.goal.tree, planned_of(graph.root).earlier = None, legacy.tree, legacy.earlier
    graph.save(graph.root)


def _release(graph: Graph) -> None:
    graph.save(graph.root)
    for task in graph.tasks.values():
        graph.attend(task)


def _inherit(graph: Graph, inheritance: Inheritance) -> None:
    goal, most = graph.goal, ceiling(graph.world.settings, graph.goal.tenant)
    goal.refresh, goal.approved = replace(inheritance.refresh), list(inheritance.approved)
    for name, amount in inheritance.room.items():
        goal.budget[name] = max(goal.budget[name], min(amount, most.get(name, amount)))
    planned = planned_of(graph.root)
    planned.directions, planned.directions_met = inheritance.directions, len(inheritance.directions)
    for effect in inheritance.effects:
        graph.save(replace(effect))


def update_goal(graph: Graph) -> None:
    if graph.has_ended:
        return
    goal, root = graph.goal, graph.root
    is_working = (
        sum(graph.index.states[state] for state in WORKING) > len(graph.index.waits) or root.state == "preparing"
    )
    if not is_working or root.state not in OPEN:
        for request in [graph.requests[name] for name in graph.open_requests]:
            if not waiting_on(graph, request):
                close_request(graph, request, "withdrawn")
    if root.state == "succeeded":
        goal.result, goal.changes = root.output, root.changes
        _become(graph, "succeeded", None)
    elif root.state == "failed" and root.failure is not None:
        where = "" if "@" in (root.failure.task or "@") else f"task {root.failure.task}: "
        _become(graph, "failed", Reason(code=root.failure.code, message=where + root.failure.message))
    elif root.state == "cancelled":
        _become(graph, "cancelled", Reason(code="cancelled", message=f"cancelled by {goal.cancelled_by}"))
    elif graph.open_requests and not is_working:
        request = graph.requests[next(iter(graph.open_requests))]
        code = "budget_exhausted" if request.kind == "budget" else "needs_person"
        _become(graph, "waiting", Reason(code=code, message=request.message))
    else:
        has_plan = root.planned is not None and (root.planned.revision or root.planned.proposal)
        _become(graph, "running" if has_plan else "planning", None)
    if (is_counted := is_working and not graph.has_ended) != (goal.counting_since is not None):
        goal.spent_seconds, goal.counting_since = goal.seconds(graph.now), graph.now if is_counted else None
    goal.wake_at = _next_wake(graph)


def _become(graph: Graph, state: GoalState, reason: Reason | None) -> None:
    goal = graph.goal
    goal.reason = reason
    if state == goal.state:
        return
    is_busy = state in ("planning", "running")
    goal.state, goal.summary = state, Summary() if is_busy else summarise(graph)
    goal.ended_at = graph.now if graph.has_ended else None
    graph.emit(f"goal.{state}", **(reason.model_dump() if reason else {}))


def out_of_time_at(graph: Graph) -> float | None:
    goal = graph.goal
    if goal.counting_since is None:
        return None
    return goal.counting_since + goal.budget["seconds"] - goal.spent_seconds


def _next_wake(graph: Graph) -> float | None:
    if graph.has_ended:
        return None
    timer = graph.index.next_timer()
    times = [timer and timer[0], out_of_time_at(graph)]
    if graph.brief.request_expiry_seconds:
        times += [graph.requests[name].expires_at for name in graph.open_requests]
    return min((each for each in times if each is not None), default=None)
