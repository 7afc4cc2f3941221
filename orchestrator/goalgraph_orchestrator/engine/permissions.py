"""What a task may use: its role's tools, narrowed by the goal and by every plan above it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_shared.contracts.plan import PLANNER, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue, Role
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.work import FileAccess
from goalgraph_shared.plans.graph import working_tasks
from goalgraph_shared.settings import Settings

Tasks = Mapping[str, TaskRecord]


def planners_above(tasks: Tasks, task: TaskRecord) -> Iterator[TaskRecord]:
    """Gives the tasks whose plans contain this one, nearest first."""
    while task.parent is not None:
        task = tasks[task.parent]
        if task.kind == "planner":
            yield task


def owner_of(tasks: Tasks, task: TaskRecord) -> TaskRecord:
    """Gives the task whose plan this one is part of. Every task but the root has one."""
    return next(planners_above(tasks, task))


def tools_of(tasks: Tasks, task: TaskRecord, role: Role) -> list[str]:
    lineage = (task, *planners_above(tasks, task))
    limits = [each.spec.tools for each in lineage if each.spec.tools is not None]
    return [name for name in role.tools if all(name in limit for limit in limits)]


def files_of(tasks: Tasks, task: TaskRecord, tree: str | None) -> FileAccess:
    lineage = [task, *planners_above(tasks, task)]
    if task.kind == "review" and task.parent is not None:
        lineage.append(tasks[task.parent])
    return FileAccess(
        tree=tree,
        changes=task.launch.base,
        reads=[each.spec.reads for each in lineage if each.spec.reads is not None],
        writes=[each.spec.writes or [] for each in lineage if _limits_writes(each)],
    )


def _limits_writes(task: TaskRecord) -> bool:
    """A part's tasks state what they write, so the part itself need not."""
    return task.spec.writes is not None or not task.is_part


def goal_catalogue(catalogue: Catalogue, settings: Settings, tenant: str, brief: Brief) -> Catalogue:
    """Gives the roles and tools that this goal's plans may name."""
    limits = [brief.allow.roles]
    if tenant in settings.tenants:
        limits.append(settings.tenants[tenant].roles)
    for roles in limits:
        if roles is not None:
            catalogue = catalogue.narrowed([*roles, PLANNER], None)
    return catalogue.narrowed(None, brief.allow.tools)


def plan_authority(plan: Plan, catalogue: Catalogue) -> set[str]:
    """Gives what a person grants by approving the plan."""
    granted = set()
    for spec in working_tasks(plan.tasks):
        # A sub-plan is put to the person when it exists.
        if spec.role != PLANNER:
            granted.add(f"role {spec.role}")
            granted.update(f"tool {name}" for name in _usable_tools(spec, catalogue))
        # The patterns of a list are kept together, because an exclusion belongs to its list.
        if spec.reads is None:
            granted.add("read **")
        elif spec.reads:
            granted.add(f"read {_joined(spec.reads)}")
        if spec.writes:
            granted.add(f"write {_joined(spec.writes)}")
    return granted


def beyond(needed: set[str], approved: list[str]) -> list[str]:
    """Gives the part of a plan's authority that no person has granted."""
    missing = needed.difference(approved)
    for verb in ("read", "write"):
        if f"{verb} **" in approved:
            missing = {each for each in missing if not each.startswith(f"{verb} ")}
    return sorted(missing)


def irreversible_calls(specs: Iterable[TaskSpec], catalogue: Catalogue) -> list[dict[str, str]]:
    """Lists those that the tasks may make, for the person who approves them."""
    calls = []
    for spec in working_tasks(specs):
        usable = _usable_tools(spec, catalogue)
        calls += [{"task": spec.id, "tool": name} for name in catalogue.irreversible(spec.role) if name in usable]
    return calls


def tool_facts(catalogue: Catalogue, role: str, tool: str | None) -> dict[str, Any]:
    """Gives what a call's arguments do not tell its approver. It is empty until a worker has described the tool."""
    info = catalogue.tool(role, tool or "")
    if info is None:
        return {}
    schemas = info.parameters.get("properties", {})
    defaults = {name: each["default"] for name, each in schemas.items() if isinstance(each, dict) and "default" in each}
    facts: dict[str, Any] = {"effect": info.effect, "defaults": defaults}
    if info.has_undo:
        facts["has_undo"] = True
    return facts


def _usable_tools(spec: TaskSpec, catalogue: Catalogue) -> list[str]:
    if spec.tool is not None:
        return [spec.tool]
    if spec.tools is not None:
        return spec.tools
    return catalogue.role(spec.role).tools


def _joined(patterns: list[str]) -> str:
    return ", ".join(sorted(patterns))
