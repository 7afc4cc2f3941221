"""Changes from one revision of a plan to the next."""

from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.plan import Plan, TaskSpec
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.graph import edges_of, in_order, reachable, reverse
from goalgraph_shared.plans.references import map_text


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
