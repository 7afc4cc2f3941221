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


def lack_of(graph: Graph, task: TaskRecord, toolset: Toolset) -> str | None:
    """Why a worker with these tools must leave the task to another.

    What no version could do is no reason: the task then runs, and fails with the worker's own account of it.
    """
    versions = graph.world.catalogue.toolsets.get(task.spec.role, {}).values()
    if len(versions) == 1 and toolset.named.issuperset(graph.world.catalogue.role(task.spec.role).tools):
        return None
    if not (lacks := _lacks(graph, task, toolset)):
        return None
    # An agent can work without a tool that was taken from its workers. A tool task cannot.
    others = (each for each in versions if each is not toolset and (each.is_live or task.kind == "tool"))
    if not toolset.named.issuperset(lacks) or any(not _lacks(graph, task, each) for each in others):
        return next(iter(lacks.values()))
    return None


def _lacks(graph: Graph, task: TaskRecord, toolset: Toolset) -> dict[str, str]:
    if task.kind not in ("tool", "agent", "review"):
        return {}
    granted, tool = tools_of(graph.tasks, task, graph.world.catalogue.role(task.spec.role)), task.spec.tool
    if tool in granted and tool in toolset.tools and task.arguments is None:
        problems = call_problems(task.spec, toolset.tools[tool])
        return {tool: f"a version of {tool} that takes this call ({problems[0]})"} if problems else {}
    return {name: f"the tool {name}" for name in granted if tool in (None, name) and name not in toolset.tools}


def _lack_of_all(graph: Graph, task: TaskRecord) -> str | None:
    """None if a live worker can run the task, or if there is no worker at all, which the queue shows."""
    live = (each for each in graph.world.catalogue.toolsets.get(task.spec.role, {}).values() if each.is_live)
    lacks = [lack_of(graph, task, each) for each in live]
    return lacks[0] if lacks and all(lacks) else None


def pass_on(graph: Graph, task: TaskRecord) -> None:
    """A worker that cannot run the task has used up its ticket. The task gets another, or waits for a worker."""
    if reason := _lack_of_all(graph, task):
        suspend(graph, task, Wait("worker", task.id, task.spec.role, reason=reason))
        _look_again(graph, task)
    else:
        graph.goal.served_at = graph.now  # Other goals may have tasks for that worker.
        graph.index.changed_roles.add(task.spec.role)
        graph.outbox.tickets[task.spec.role] += 1
        graph.outbox.changes += 1


def look_for_worker(graph: Graph, task: TaskRecord) -> None:
    (_look_again if _lack_of_all(graph, task) else resume)(graph, task)


def _look_again(graph: Graph, task: TaskRecord) -> None:
    task.due_at = graph.now + _LOOK_AGAIN_SECONDS * (1 + len(graph.index.waits) / 500)
    graph.save(task)


def fail_unserved(graph: Graph, role: str) -> None:
    """The role has left the settings. With the fault on the plan, a replan may give the work to another."""
    message = f"the role {role!r} is no longer in the service's settings; put it back and retry, or use another"
    for task in [graph.tasks[name] for name in graph.index.ready[role]]:
        fail(graph, task, Failure(code="missing_ability", message=message))
