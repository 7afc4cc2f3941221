"""What a task may use: its role's tools, narrowed by the goal and by every plan above it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_shared.contracts.plan import PLANNER, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue, Role
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.work import FileAccess
from goalgraph_shared.settings import Settings

Tasks = Mapping[str, TaskRecord]


def planners_above(tasks: Tasks, task: TaskRecord) -> Iterator[TaskRecord]:
    """The tasks whose plans contain this one, nearest first."""
    while task.parent is not None:
        task = tasks[task.parent]
        if task.kind == "planner":
            yield task


def tools_of(tasks: Tasks, task: TaskRecord, role: Role) -> list[str]:
    limits = [each.spec.tools for each in (task, *planners_above(tasks, task)) if each.spec.tools is not None]
    return [name for name in role.tools if all(name in limit for limit in limits)]


def files_of(tasks: Tasks, task: TaskRecord, tree: str | None) -> FileAccess:
    lineage = [task, *planners_above(tasks, task)]
    if task.kind == "review" and task.parent is not None:
        lineage.append(tasks[task.parent])
    return FileAccess(
        tree=tree,
        changes=task.base,
        reads=[each.spec.reads for each in lineage if each.spec.reads is not None],
        writes=[each.spec.writes or [] for each in lineage],
    )


def goal_catalogue(catalogue: Catalogue, settings: Settings, tenant: str, brief: Brief) -> Catalogue:
    """The roles and tools that this goal's plans may name."""
    for roles in (settings.tenants[tenant].roles if tenant in settings.tenants else None, brief.allow.roles):
        if roles is not None:
            catalogue = catalogue.narrowed([*roles, PLANNER], None)
    return catalogue.narrowed(None, brief.allow.tools)


def plan_authority(plan: Plan, catalogue: Catalogue) -> set[str]:
    """What a person grants by approving the plan."""
    granted = set()
    for spec in plan.tasks:
        if spec.wait is not None:
            continue
        if spec.role != PLANNER:  # A sub-plan is put to the person when it exists.
            usable = catalogue.role(spec.role).tools if spec.tools is None else spec.tools
            granted |= {f"tool {name}" for name in ([spec.tool] if spec.tool else usable)}
            granted.add(f"role {spec.role}")
        # Patterns are kept together, because an exclusion belongs to its list.
        granted.add(f"read {_paths(['**'] if spec.reads is None else spec.reads)}")
        granted.add(f"write {_paths(spec.writes or [])}")
    return granted - {"read ", "write "}


def irreversible_calls(specs: Iterable[TaskSpec], catalogue: Catalogue) -> list[dict[str, str]]:
    """Those that the tasks may make, for the person who approves them."""
    calls = []
    for spec in specs:
        usable = [spec.tool] if spec.tool else spec.tools
        names = [name for name in catalogue.irreversible(spec.role) if usable is None or name in usable]
        calls += [{"task": spec.id, "tool": name} for name in names]
    return calls


def tool_facts(catalogue: Catalogue, role: str, tool: str | None) -> dict[str, Any]:
    """What a call's arguments do not tell its approver. Nothing, until a worker has described the tool."""
    if (info := catalogue.tool(role, tool or "")) is None:
        return {}
    schemas = info.parameters.get("properties", {})
    defaults = {name: each["default"] for name, each in schemas.items() if isinstance(each, dict) and "default" in each}
    return {"effect": info.effect, "defaults": defaults}


def beyond(needed: set[str], approved: list[str]) -> list[str]:
    covered = tuple(each.removesuffix("**") for each in approved if each in ("read **", "write **"))
    return sorted(each for each in needed if each not in approved and not each.startswith(covered))


def _paths(patterns: list[str]) -> str:
    return ", ".join(sorted(patterns))
