"""`why`: what a task rests on, what rests on a file, and what holds a task up. It reads SQL and blobs, so it blocks."""

from collections import defaultdict
from collections.abc import Collection

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.looks import has_accepted
from goalgraph_orchestrator.engine.records import ROOT, TaskRecord
from goalgraph_orchestrator.engine.summaries import has_own_failure
from goalgraph_orchestrator.engine.waits import wait_view, waits_of
from goalgraph_orchestrator.files.splices import marked
from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree
from goalgraph_orchestrator.provenance.record import journal_of, layer_of
from goalgraph_orchestrator.store import queries, workers
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_orchestrator.views import effect_view, request_view
from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.contracts.provenance import Basis, Blocker, CallMade, Explanation
from goalgraph_shared.contracts.views import RequestView
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.file_view import View
from goalgraph_shared.paths import clean_path
from goalgraph_shared.plans.graph import reachable
from goalgraph_shared.problems import InvalidInput, unknown

# A task stands in the graph twice. Its start comes before its children, and its end after them.
_START = "^"


def _edges(graph: Graph) -> dict[str, list[str]]:
    """Gives, for the start and the end of each task, all that comes directly before it."""
    edges: dict[str, list[str]] = {}
    tasks = [graph.root, *graph.descendants(graph.root)]
    for task in tasks:
        edges[task.id] = [_START + task.id, *(child.id for child in graph.children(task))]
        edges[_START + task.id] = list(task.needs)
        if task.parent is not None:
            edges[_START + task.id].append(_START + task.parent)
    for owner in tasks:
        if owner.kind == "planner":
            _add_planning_edges(edges, graph.children(owner))
    return edges


def _add_planning_edges(edges: dict[str, list[str]], children: list[TaskRecord]) -> None:
    """A plan's tasks rest on the planners that proposed them, and a look that accepted rests on those tasks."""
    planners = [child for child in children if child.kind == "plan"]
    proposers = [planner.id for planner in planners if not has_accepted(planner)]
    stated = [child.id for child in children if not child.is_helper]
    for name in stated:
        edges[_START + name] += proposers
    for look in filter(has_accepted, planners):
        edges[_START + look.id] += stated


def _in_order(graph: Graph, names: Collection[str]) -> list[TaskRecord]:
    tasks = [graph.tasks[name] for name in names if name in graph.tasks and name != ROOT]
    return sorted(tasks, key=lambda task: (task.ended_at or float("inf"), task.position))


def behind(graph: Graph, task: TaskRecord) -> list[TaskRecord]:
    """Gives the task, and all that it rests on."""
    edges = _edges(graph)
    return _in_order(graph, reachable([task.id], lambda name: edges.get(name, ())))


def resting_on(graph: Graph, path: str) -> list[TaskRecord]:
    """Gives the tasks that read the file or could have matched it, and all that build on those."""
    readers = [task for task in graph.descendants(graph.root) if _has_read(graph, task, path)]
    return _in_order(graph, spread(graph, readers))


def spread(graph: Graph, sources: list[TaskRecord]) -> dict[str, str]:
    """Gives each task that a change in one of these may reach, with the nearest of them."""
    later = defaultdict(list)
    for name, earlier in _edges(graph).items():
        for each in earlier:
            later[each].append(name)
    causes = {task.id: task.id for task in sources}
    for name in reachable((task.id for task in sources if task.kind != "survey"), later.__getitem__):
        for each in later[name]:
            causes.setdefault(each, causes[name])
    # A plan seldom changes with the files that its survey looked at, so that reaches the planner and no further.
    for survey in (task for task in sources if task.kind == "survey"):
        for planner in graph.index.dependants.get(survey.id, ()):
            causes.setdefault(planner, survey.id)
    return causes


def _has_read(graph: Graph, task: TaskRecord, path: str) -> bool:
    from_above = [task]
    while (parent := from_above[-1].parent) is not None:
        from_above.append(graph.tasks[parent])
    view = View({path: Entry("", 0)}, {}, [each.spec.reads for each in from_above if each.spec.reads is not None])
    for read in task.work.reads:
        if read.kind == "file" and read.source == path:
            return True
        if read.kind in ("listing", "scan") and view.matching(read.source):
            return True
    return False


def blockers(graph: Graph, task: TaskRecord, served_roles: Collection[str]) -> list[Blocker]:
    """Gives the first causes, which are the tasks that are not done although all that they need is."""

    def held_by(name: str) -> list[str]:
        each = graph.tasks[name]
        unmet = [need for need in each.needs if not graph.tasks[need].is_done]
        if unmet or each.state == "waiting" or has_own_failure(each):
            return unmet
        return [child.id for child in graph.children(each) if not child.is_done and child.kind != "undo"]

    causes = []
    if task.state != "succeeded":
        causes = [graph.tasks[name] for name in reachable([task.id], held_by) if not held_by(name)]
    if task.id == ROOT and graph.goal.undo_task is not None and not graph.has_ended:
        causes.append(graph.tasks[graph.goal.undo_task])
    return [
        Blocker(task=each.id, state=each.state, why=_why(graph, each, served_roles), request=each.request)
        for each in causes
    ]


def _why(graph: Graph, task: TaskRecord, served_roles: Collection[str]) -> str:
    role = task.spec.role
    if task.state == "waiting" and task.request is not None:
        return f"it waits for a person: {graph.requests[task.request].message}"
    if task.wait is not None:
        return f"it {wait_view(task.wait)}"
    if graph.goal.is_held and not graph.has_ended and task.state in ("pending", "expanded"):
        return f"the goal {waits_of(graph.goal)[0]}"
    if task.state == "failed" and task.launch.failure is not None:
        return f"it failed: {task.launch.failure.message}"
    if task.state == "ready":
        if role in served_roles:
            return f"it waits for a free {role} slot"
        return f"no worker serves the role {role}"
    if task.state == "delayed":
        return f"it is tried again in {max(0.0, (task.due_at or 0) - graph.now):.0f} s"
    if task.state == "skipped":
        if {graph.tasks[name].state for name in task.needs} == {"skipped"}:
            return "all that it needs was skipped"
        return f"{task.spec.when} was false"
    if task.state == "dropped":
        return "it was dropped from the plan"
    if task.state == "cancelled":
        return "it was cancelled"
    return "it is under way"


def explain(
    stores: Stores, connection: Connection, graph: Graph, task_id: str | None, path: str | None, limit: int
) -> Explanation:
    """A `task_id` that names no task but a file is taken as that file."""
    goal = graph.goal
    storage = stores.blobs.of(goal.tenant)
    approvals: defaultdict[str | None, list[RequestView]] = defaultdict(list)
    for request in sorted(graph.requests.values(), key=lambda each: each.created_at):
        if request.state in ("approved", "answered", "rejected"):
            approvals[request.task].append(request_view(storage, request))
    explanation = Explanation(goal=goal.id, state=goal.state, tasks=[], approvals=approvals[None])
    task = graph.tasks.get(task_id or ROOT)
    if path is None and task is not None:
        live = workers.live_workers(connection, graph.now - stores.settings.lease_seconds)
        explanation.task = task_id
        explanation.blockers = blockers(graph, task, {role for each in live for role in each.roles})[:limit]
        tasks = behind(graph, task)
    else:
        tasks = _about_file(storage, graph, clean_path(path or str(task_id)), explanation, is_guess=path is None)
    explanation.omitted = max(0, len(tasks) - limit)
    for each in tasks[-limit:]:
        steps = journal_of(connection, graph, each) if each.work.steps else []
        explanation.tasks.append(_basis(storage, each, steps, approvals[each.id]))
    effects = [each for each in queries.effects(connection, goal.id) if each.state != "absent"]
    if explanation.task is not None or explanation.file is not None:
        listed = {each.id for each in explanation.tasks}
        effects = [each for each in effects if each.task in listed]
    explanation.effects = [effect_view(storage, each) for each in effects]
    return explanation


def _about_file(storage: Storage, graph: Graph, path: str, found: Explanation, *, is_guess: bool) -> list[TaskRecord]:
    tree = load_tree(storage, graph.goal.tree)
    tasks = list(graph.descendants(graph.root))
    found.file = path
    if path in tree:
        found.hash = tree[path].hash
    found.written_by = [task.id for task in tasks if path in layer_of(storage, task)]
    if is_guess and found.hash is None and not found.written_by:
        known = [*(task.id for task in tasks), *tree, *load_changes(storage, graph.goal.changes)]
        raise InvalidInput(unknown("task or file", path, known))
    return resting_on(graph, path)


def _basis(storage: Storage, task: TaskRecord, steps: list[Step], approvals: list[RequestView]) -> Basis:
    return Basis(
        id=task.id,
        role=task.spec.role,
        kind=task.kind,
        state=task.state,
        needs=task.needs,
        purpose=task.spec.purpose,
        reads=[read for read in task.work.reads if read.kind in ("file", "page") or read.pattern],
        writes=sorted(layer_of(storage, task)),
        calls=[
            CallMade(tool=step.name, args=marked(step.args), error=step.error, definition=step.definition)
            for step in steps
            if step.kind == "tool"
        ],
        models=list(dict.fromkeys(step.name for step in steps if step.kind == "model")),
        checks=task.launch.checks,
        sources=task.work.sources,
        approvals=approvals,
        reused_from=task.work.reused.goal if task.work.reused else None,
        corrected_by=task.work.corrected_by,
    )
