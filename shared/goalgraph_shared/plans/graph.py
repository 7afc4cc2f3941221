"""A plan as a graph, and the changes between two. Nothing recurses, so a chain may be as long as the limit on tasks."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from goalgraph_shared.contracts.plan import Plan, TaskSpec
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.expressions import names_in
from goalgraph_shared.plans.references import Reference, find_references, map_text
from goalgraph_shared.problems import Place

Edges = Mapping[str, Sequence[str]]


def references_of(spec: TaskSpec) -> Iterator[tuple[Place, Reference]]:
    yield from find_references(spec.objective, ("objective",))
    yield from find_references(spec.args, ("args",))
    yield from find_references(spec.for_each, ("for_each",))
    yield from find_references(spec.wait and spec.wait.__dict__, ("wait",))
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
    """Each task after its needs. Raises `CycleError`."""
    return list(TopologicalSorter(edges).static_order())


def find_cycle(edges: Edges) -> list[str] | None:
    """Each task in it needs the next."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None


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


@dataclass(frozen=True)
class Difference:
    added: list[str]
    changed: list[str]
    """Tasks that are stated differently, and those that build on one."""
    dropped: list[str]


def difference(old: dict[str, TaskSpec], new: Plan) -> Difference:
    specs = {spec.id: spec for spec in new.tasks}
    different = [name for name, spec in specs.items() if old.get(name) != spec]
    affected = set(reachable(different, reverse(edges_of(new)).__getitem__)) if old else set()
    return Difference(
        added=[name for name in specs if name not in old],
        changed=[name for name in specs if name in old and name in affected],
        dropped=[name for name in old if name not in specs],
    )


def revised(plan: Plan, tasks: list[TaskSpec], drop: list[str], result: Any) -> Plan:
    """`tasks` are added, or replace those of the same id. Dropping a task drops what needs it."""
    stated = {spec.id: spec for spec in tasks}
    dependants = reverse(edges_of(plan))
    dropped = reachable(
        (name for name in drop if name in dependants and name not in stated),
        lambda name: [each for each in dependants[name] if each not in stated],
    )
    gone = set(dropped)
    kept = {spec.id: spec for spec in plan.tasks if spec.id not in gone}
    return plan.model_copy(
        update={"tasks": list((kept | stated).values()), "result": plan.result if result is None else result}
    )


def plan_digest(plan: Plan) -> str:
    """Equal for plans that differ only in the order and the names of their tasks."""
    edges = edges_of(plan)
    specs = {spec.id: spec for spec in plan.tasks}
    digests: dict[str, str] = {}
    for name in in_order(edges):

        def anonymous(text: str, needs: list[str] = edges[name]) -> str:
            for need in needs:
                for end in ".[}":
                    text = text.replace(f"${{{need}{end}", f"${{{digests[need]}{end}")
            return text

        job = specs[name].model_dump(mode="json", exclude={"id", "needs"}, exclude_defaults=True)
        digests[name] = digest([map_text(job, anonymous), sorted(digests[need] for need in edges[name])])
    return digest(sorted(digests.values()))
