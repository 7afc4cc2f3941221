"""A plan as a graph. Nothing here recurses, so a chain may be as long as the limit on tasks."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from goalgraph_shared.contracts.plan import Plan, TaskSpec
from goalgraph_shared.plans.expressions import names_in
from goalgraph_shared.plans.references import Reference, find_references
from goalgraph_shared.problems import Place

Edges = Mapping[str, Sequence[str]]


def references_of(spec: TaskSpec) -> Iterator[tuple[Place, Reference]]:
    yield from find_references(spec.objective, ("objective",))
    yield from find_references(spec.args, ("args",))
    yield from find_references(spec.for_each, ("for_each",))
    for index, check in enumerate(spec.checks):
        yield from find_references(check.file or check.review, ("checks", index, check.kind))


def expressions_of(spec: TaskSpec) -> Iterator[tuple[Place, str]]:
    if spec.when is not None:
        yield ("when",), spec.when
    for index, check in enumerate(spec.checks):
        if check.expr is not None:
            yield ("checks", index, "expr"), check.expr


def names_used(spec: TaskSpec) -> list[str]:
    names = [reference.name for _, reference in references_of(spec)]
    return names + [name for _, expression in expressions_of(spec) for name in names_in(expression)]


def edges_of(plan: Plan) -> dict[str, list[str]]:
    """For each task, the tasks that it waits for."""
    ids = {spec.id for spec in plan.tasks}
    return {
        spec.id: [name for name in dict.fromkeys([*spec.needs, *names_used(spec)]) if name in ids]
        for spec in plan.tasks
    }


def reverse(edges: Edges) -> dict[str, list[str]]:
    dependants: dict[str, list[str]] = {name: [] for name in edges}
    for name, needs in edges.items():
        for need in needs:
            dependants[need].append(name)
    return dependants


def in_order(edges: Edges) -> list[str]:
    """Each task after its needs. Tasks in or behind a cycle are left out."""
    dependants = reverse(edges)
    unmet = {name: len(needs) for name, needs in edges.items()}
    free = deque(name for name, count in unmet.items() if not count)
    order = []
    while free:
        order.append(free.popleft())
        for dependant in dependants[order[-1]]:
            unmet[dependant] -= 1
            if not unmet[dependant]:
                free.append(dependant)
    return order


def find_cycle(edges: Edges) -> list[str] | None:
    stuck = edges.keys() - set(in_order(edges))
    if not stuck:
        return None
    walked: dict[str, int] = {}
    name = next(name for name in edges if name in stuck)
    while name not in walked:
        walked[name] = len(walked)
        name = next(need for need in edges[name] if need in stuck)
    return [*list(walked)[walked[name] :], name]


def reachable(start: Iterable[str], neighbours: Callable[[str], Collection[str]]) -> list[str]:
    """The start and all that can be reached from it, nearest first."""
    found = dict.fromkeys(start)
    queue = deque(found)
    while queue:
        for name in neighbours(queue.popleft()):
            if name not in found:
                found[name] = None
                queue.append(name)
    return list(found)


def remaining_seconds(edges: Edges, seconds: Mapping[str, float]) -> dict[str, float]:
    """For each task, the longest path from its start to the end of the plan."""
    after = dict.fromkeys(edges, 0.0)
    remaining = {}
    for name in reversed(in_order(edges)):
        remaining[name] = seconds[name] + after[name]
        for need in edges[name]:
            after[need] = max(after[need], remaining[name])
    return remaining
