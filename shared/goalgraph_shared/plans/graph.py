"""A plan as a graph, and the changes between two. Only parts recurse, so a chain may be as long as a plan."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from goalgraph_shared.contracts.plan import Plan, TaskSpec
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.expressions import names_in
from goalgraph_shared.plans.references import Reference, find_references, map_text
from goalgraph_shared.problems import Place

Edges = Mapping[str, Sequence[str]]
"""The tasks that each task waits for."""


def references_of(spec: TaskSpec) -> Iterator[tuple[Place, Reference]]:
    yield from find_references(spec.objective, ("objective",))
    yield from find_references(spec.args, ("args",))
    yield from find_references(spec.for_each, ("for_each",))
    if spec.repeat is not None:
        yield from find_references(spec.repeat.start, ("repeat", "start"))
    if spec.wait is not None:
        yield from find_references(vars(spec.wait), ("wait",))
    for index, check in enumerate(spec.checks):
        yield from find_references(check.file or check.review, ("checks", index, check.kind))


def expressions_of(spec: TaskSpec) -> Iterator[tuple[Place, str]]:
    if spec.when is not None:
        yield ("when",), spec.when
    if spec.repeat is not None and spec.repeat.until is not None:
        yield ("repeat", "until"), spec.repeat.until
    for index, check in enumerate(spec.checks):
        if check.expr is not None:
            yield ("checks", index, "expr"), check.expr


def names_used(spec: TaskSpec) -> list[str]:
    """List the names that a task mentions in its references and its expressions."""
    names = [reference.name for _, reference in references_of(spec)]
    for _, expression in expressions_of(spec):
        names += names_in(expression)
    return names


def with_inner_tasks(specs: Iterable[TaskSpec]) -> Iterator[TaskSpec]:
    """Yield each task, and after a part its own tasks, as `part.task` and under the limits that the part sets."""
    for spec in specs:
        yield spec
        if spec.plan is None:
            continue
        for inner in with_inner_tasks(spec.plan.tasks):
            limits = {name: getattr(spec, name) for name in ("tools", "reads") if getattr(inner, name) is None}
            yield inner.model_copy(update={"id": f"{spec.id}.{inner.id}", **limits})


def working_tasks(specs: Iterable[TaskSpec]) -> list[TaskSpec]:
    """List the tasks that a worker does, also those inside parts."""
    return [spec for spec in with_inner_tasks(specs) if spec.role]


def edges_of(plan: Plan) -> dict[str, list[str]]:
    """For each task, list the tasks that it waits for: those that it needs, and those that it mentions."""
    ids = {spec.id for spec in plan.tasks}
    edges = {}
    for spec in plan.tasks:
        names = dict.fromkeys([*spec.needs, *names_used(spec)])
        edges[spec.id] = [name for name in names if name in ids]
    return edges


def reverse(edges: Edges) -> dict[str, list[str]]:
    dependants: dict[str, list[str]] = {name: [] for name in edges}
    for name, needs in edges.items():
        for need in needs:
            dependants[need].append(name)
    return dependants


def in_order(edges: Edges) -> list[str]:
    """List each task after those that it needs, or raise `CycleError`."""
    return list(TopologicalSorter(edges).static_order())


def find_cycle(edges: Edges) -> list[str] | None:
    """Return a cycle, if there is one, as a list in which each task needs the next."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None


def reachable(start: Iterable[str], neighbours: Callable[[str], Collection[str]]) -> list[str]:
    """List the start and all that can be reached from it, nearest first."""
    found = dict.fromkeys(start)
    queue = deque(found)
    while queue:
        for name in neighbours(queue.popleft()):
            if name not in found:
                found[name] = None
                queue.append(name)
    return list(found)


def remaining_seconds(edges: Edges, seconds: Mapping[str, float]) -> dict[str, float]:
    """For each task, find the longest path from its start to the end of the plan."""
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
    """The tasks that are stated differently, and those that build on one of them."""
    dropped: list[str]


def difference(old: dict[str, TaskSpec], new: Plan) -> Difference:
    specs = {spec.id: spec for spec in new.tasks}
    if not old:
        return Difference(added=list(specs), changed=[], dropped=[])
    different = [name for name, spec in specs.items() if old.get(name) != spec]
    dependants = reverse(edges_of(new))
    affected = set(reachable(different, dependants.__getitem__))
    return Difference(
        added=[name for name in specs if name not in old],
        changed=[name for name in specs if name in old and name in affected],
        dropped=[name for name in old if name not in specs],
    )


def revised(plan: Plan, tasks: list[TaskSpec], drop: list[str], result: Any) -> Plan:
    """Return the plan with `tasks` added, or in the place of those with the same id.

    Dropping a task also drops what needs it, except for the tasks that are stated anew.
    """
    stated = {spec.id: spec for spec in tasks}
    dependants = reverse(edges_of(plan))

    def unstated_dependants(name: str) -> list[str]:
        return [dependant for dependant in dependants[name] if dependant not in stated]

    named_for_dropping = [name for name in drop if name in dependants and name not in stated]
    dropped = set(reachable(named_for_dropping, unstated_dependants))
    specs = {spec.id: spec for spec in plan.tasks if spec.id not in dropped}
    specs.update(stated)
    if result is None:
        result = plan.result
    return plan.model_copy(update={"tasks": list(specs.values()), "result": result})


def plan_digest(plan: Plan) -> str:
    """Return a hash that is equal for plans that differ only in the order and the names of their tasks."""
    edges = edges_of(plan)
    specs = {spec.id: spec for spec in plan.tasks}
    digests: dict[str, str] = {}
    for name in in_order(edges):
        digests_of_needs = {need: digests[need] for need in edges[name]}
        fields = specs[name].model_dump(mode="json", exclude={"id", "needs"}, exclude_defaults=True)
        nameless_fields = map_text(fields, partial(_rename_references, digests_of_needs))
        digests[name] = digest([nameless_fields, sorted(digests_of_needs.values())])
    return digest(sorted(digests.values()))


def _rename_references(new_names: dict[str, str], text: str) -> str:
    for name, new_name in new_names.items():
        # In a reference, one of these characters follows the name.
        for end in ".[}":
            text = text.replace("${" + name + end, "${" + new_name + end)
    return text
