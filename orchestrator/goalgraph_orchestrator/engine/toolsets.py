"""Which workers can run a task, while a deploy has several versions of its role's tools about."""

from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import tools_of
from goalgraph_orchestrator.engine.records import TaskRecord, Wait
from goalgraph_orchestrator.engine.waits import resume, suspend
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.contracts.roles import Toolset
from goalgraph_shared.plans.validation import call_problems

_LOOK_AGAIN_SECONDS = 2.0
_WAITS_A_SLOWDOWN = 500
"""Each time that this many more tasks wait, all of them look less often, so that looking stays cheap."""


def lack_of(graph: Graph, task: TaskRecord, toolset: Toolset) -> str | None:
    """Says why a worker with these tools must leave the task to another.

    What no version could do is no reason. The task then runs, and fails with the worker's own account of it.
    """
    versions = _versions(graph, task)
    if len(versions) == 1 and toolset.named.issuperset(graph.role_of(task).tools):
        return None
    lacks = _lacks(graph, task, toolset)
    if not lacks:
        return None
    has_not_heard_of_them = not toolset.named.issuperset(lacks)
    if has_not_heard_of_them or _another_version_can(graph, task, toolset):
        return next(iter(lacks.values()))
    return None


def _versions(graph: Graph, task: TaskRecord) -> list[Toolset]:
    return list(graph.world.catalogue.toolsets.get(task.spec.role, {}).values())


def _another_version_can(graph: Graph, task: TaskRecord, toolset: Toolset) -> bool:
    others = [version for version in _versions(graph, task) if version is not toolset]
    # An agent can work without a tool that was taken from its workers, but a tool task has to wait for its return.
    if task.kind != "tool":
        others = [version for version in others if version.is_live]
    return any(not _lacks(graph, task, version) for version in others)


def _lacks(graph: Graph, task: TaskRecord, toolset: Toolset) -> dict[str, str]:
    """Describes, by tool, what the task needs and this version does not have."""
    if task.kind not in ("tool", "agent", "review"):
        return {}
    needed = tools_of(graph.tasks, task, graph.role_of(task))
    tool = task.spec.tool
    if tool is not None:
        needed = [name for name in needed if name == tool]
    lacks = {name: f"the tool {name}" for name in needed if name not in toolset.tools}
    if tool in needed and tool in toolset.tools and task.launch.arguments is None:
        problems = call_problems(task.spec, toolset.tools[tool])
        if problems:
            lacks[tool] = f"a version of {tool} that takes this call ({problems[0]})"
    return lacks


def _lack_of_all(graph: Graph, task: TaskRecord) -> str | None:
    """Gives None if a live worker can run the task, or if there is no worker at all, which the queue shows."""
    lacks = [lack_of(graph, task, version) for version in _versions(graph, task) if version.is_live]
    if lacks and all(lacks):
        return lacks[0]
    return None


def pass_on(graph: Graph, task: TaskRecord) -> None:
    """A worker that cannot run the task has used up its ticket. The task gets another, or waits for a worker."""
    role = task.spec.role
    if reason := _lack_of_all(graph, task):
        suspend(graph, task, Wait("worker", task.id, role, reason=reason))
        _look_again_later(graph, task)
        return
    # The goal goes to the back of the line, because other goals may have tasks for that worker.
    graph.goal.served_at = graph.now
    graph.index.changed_roles.add(role)
    graph.outbox.tickets[role] += 1
    graph.outbox.changes += 1


def look_for_worker(graph: Graph, task: TaskRecord) -> None:
    if _lack_of_all(graph, task):
        _look_again_later(graph, task)
    else:
        resume(graph, task)


def _look_again_later(graph: Graph, task: TaskRecord) -> None:
    task.due_at = graph.now + _LOOK_AGAIN_SECONDS * (1 + len(graph.index.waits) / _WAITS_A_SLOWDOWN)
    graph.save(task)


def fail_unserved(graph: Graph, role: str) -> None:
    """The role has left the settings. The fault is the plan's, so that a replan may give the work to another role."""
    message = f"the role {role!r} is no longer in the service's settings; put it back and retry, or use another"
    for name in list(graph.index.ready[role]):
        fail(graph, graph.tasks[name], Failure(code="missing_ability", message=message))
