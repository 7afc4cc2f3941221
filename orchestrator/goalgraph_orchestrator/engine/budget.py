"""One hard budget a goal. Spending is reserved before a call and settled after it."""

import math
from collections.abc import Iterable, Mapping

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import AttemptRecord, TaskRecord
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_shared.contracts.budget import DEFAULT_BUDGET, Budget, Usage
from goalgraph_shared.contracts.plan import TaskSpec
from goalgraph_shared.problems import InvalidInput, Problem
from goalgraph_shared.settings import Settings

_SPENT = tuple(name for name in Usage.model_fields if name in DEFAULT_BUDGET)
_TOKENS_AN_AGENT = 20_000
_MARGIN = 1.25


def ceiling(settings: Settings, tenant: str) -> dict[str, float]:
    given = settings.tenants[tenant].max_budget.given() if tenant in settings.tenants else {}
    return {**given, "tasks": min(settings.limits.tasks, given.get("tasks", settings.limits.tasks))}


def require_within_ceiling(asked: Budget, settings: Settings, tenant: str) -> None:
    most = ceiling(settings, tenant)
    for name, value in asked.given().items():
        if value > most.get(name, value):
            message = f"{value:,} is over this tenant's ceiling of {most[name]:,}; ask for less"
            raise InvalidInput([Problem(("budget", name), message)])


def initial_budget(asked: Budget, settings: Settings, tenant: str) -> dict[str, float]:
    most = ceiling(settings, tenant)
    limits = DEFAULT_BUDGET | settings.budget.given() | asked.given()
    return {name: min(value, most.get(name, value)) for name, value in limits.items()}


def needs_price(asked: Iterable[str], settings: Settings, tenant: str) -> bool:
    return "cost_usd" in {*asked, *ceiling(settings, tenant), *settings.budget.given()}


def _most_counts(graph: Graph, specs: Iterable[TaskSpec]) -> dict[str, int]:
    extra = {"tasks": 0, "model_calls": 0, "tool_calls": 0}
    for spec in specs:
        steps = 0 if spec.objective is None else graph.world.catalogue.role(spec.role).max_steps
        extra["tasks"] += 1
        extra["model_calls"] += steps
        extra["tool_calls"] += steps or spec.wait is None
    return extra


def make_room(graph: Graph, specs: Iterable[TaskSpec]) -> None:
    """Default counts come on top of what a person's plan holds."""
    goal, most = graph.goal, ceiling(graph.world.settings, graph.goal.tenant)
    for name, amount in _most_counts(graph, specs).items():
        if name not in goal.fixed_limits:
            goal.budget[name] = min(goal.budget[name] + amount, most.get(name, float("inf")))


def room_for(graph: Graph, elements: list[TaskSpec]) -> dict[str, float]:
    """The limits that these elements may outgrow, and what each would have to be."""
    goal, extra = graph.goal, _most_counts(graph, elements)
    extra["tokens"] = _TOKENS_AN_AGENT * sum(spec.objective is not None for spec in elements)
    spent = {**goal.usage.model_dump(), "tasks": goal.planned_tasks}
    needed = {name: spent[name] + amount for name, amount in extra.items() if amount}
    return {name: amount for name, amount in needed.items() if amount > goal.budget[name]}


def projected(graph: Graph, task: TaskRecord, name: str, needed: float) -> dict[str, float]:
    """The same for the rest of the fan-out that a task is part of, by what its elements have used so far."""
    group, request = graph.tasks[str(task.parent)], graph.request_about.get(f"budget {name}")
    if group.kind != "for_each" or request in graph.open_requests:
        return {}
    elements, goal = graph.children(group), graph.goal
    used = [each.usage for each in elements if each.usage and each.state not in OPEN]
    means = {of: sum(getattr(each, of) for each in used) / max(1, len(used)) for of in _SPENT}
    means[name] = means[name] or needed - getattr(goal.usage, name)
    left = sum(each.state in OPEN for each in elements) * (1 if task.kind == "tool" else _MARGIN)
    totals = {of: getattr(goal.usage, of) + mean * left for of, mean in means.items()}
    return {of: math.ceil(total) for of, total in totals.items() if total > goal.budget[of]}


def top_up(graph: Graph, name: str, needed: float, in_all: Mapping[str, float]) -> dict[str, float]:
    """The new limits when the person who approves names none."""
    limits, most = graph.goal.budget, ceiling(graph.world.settings, graph.goal.tenant)
    wanted = {**in_all, name: max(2 * limits[name], needed, in_all.get(name, 0))}
    return {of: max(limits[of], min(amount, most.get(of, amount))) for of, amount in wanted.items()}


def budget_left(graph: Graph) -> dict[str, float]:
    """The counts that a plan uses up, and whatever else someone has limited."""
    goal = graph.goal
    spent = {**goal.usage.model_dump(), "tasks": goal.planned_tasks, "seconds": round(goal.seconds(graph.now))}
    limited = {"tasks", "model_calls", *goal.fixed_limits}
    return {name: round(goal.budget[name] - amount, 4) for name, amount in spent.items() if name in limited}


def exceeded(graph: Graph, wanted: Usage, *, with_reservations: bool) -> tuple[str, float] | None:
    """The first limit that the call would break, and what it would have to be."""
    goal = graph.goal
    for name in _SPENT:
        if amount := getattr(wanted, name):
            needed = getattr(goal.usage, name) + amount + with_reservations * getattr(goal.reserved, name)
            if needed > goal.budget[name]:
                return name, needed
    return None


def reserve(graph: Graph, attempt: AttemptRecord, index: int, amount: Usage) -> None:
    attempt.reserved[index] = amount
    graph.goal.reserved = graph.goal.reserved.plus(amount)
    graph.save(attempt)


def release(graph: Graph, attempt: AttemptRecord, index: int) -> Usage | None:
    amount = attempt.reserved.pop(index, None)
    if amount is not None:
        graph.goal.reserved = graph.goal.reserved.plus(amount, -1)
        graph.save(attempt)
    return amount


def charge(graph: Graph, attempt: AttemptRecord, index: int, actual: Usage | None) -> Usage:
    """Settle one call. Without an actual figure, the whole reservation is spent."""
    reserved = release(graph, attempt, index)
    spent = actual or reserved or Usage()
    goal, task = graph.goal, graph.tasks[attempt.task]
    role_usage = goal.usage_by_role.get(task.spec.role)
    goal.usage = goal.usage.plus(spent)
    goal.usage_by_role[task.spec.role] = role_usage.plus(spent) if role_usage else spent
    task.usage = task.usage.plus(spent) if task.usage else spent
    graph.save(task)
    return spent
