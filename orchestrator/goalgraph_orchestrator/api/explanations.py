"""`why`, as an object of the public API. It reads SQL and blobs, so it blocks."""

from collections import defaultdict

from goalgraph_orchestrator.api.views import request_view
from goalgraph_orchestrator.coordinator.storage import Storage, load_changes, load_tree, load_value
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.provenance.lineage import behind, blockers, resting_on
from goalgraph_orchestrator.provenance.record import journal_of, layer_of
from goalgraph_orchestrator.records import ROOT, TaskRecord
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import workers
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.provenance import Basis, CallMade, Explanation
from goalgraph_shared.contracts.views import RequestView
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.paths import clean_path
from goalgraph_shared.problems import InvalidInput, unknown


def explain(
    service: Service, connection: Connection, graph: Graph, task_id: str | None, path: str | None, limit: int
) -> Explanation:
    """A `task_id` that names no task but a file is taken as that file."""
    goal, storage = graph.goal, service.blobs.of(graph.goal.tenant)
    approvals: defaultdict[str | None, list[RequestView]] = defaultdict(list)
    for request in sorted(graph.requests.values(), key=lambda each: each.created_at):
        if request.state in ("approved", "answered", "rejected"):
            approvals[request.task].append(request_view(storage, request))
    explanation = Explanation(goal=goal.id, state=goal.state, tasks=[], approvals=approvals[None])
    if path is None and (task := graph.tasks.get(task_id or ROOT)) is not None:
        live = workers.live_workers(connection, graph.now - service.settings.lease_seconds)
        explanation.task = task_id
        explanation.blockers = blockers(graph, task, {role for each in live for role in each.roles})[:limit]
        tasks = behind(graph, task)
    else:
        tasks = _about_file(storage, graph, clean_path(path or str(task_id)), explanation, is_guess=path is None)
    explanation.omitted = max(0, len(tasks) - limit)
    explanation.tasks = [
        _basis(storage, each, journal_of(connection, graph, each) if each.steps else [], approvals[each.id])
        for each in tasks[-limit:]
    ]
    return explanation


def _about_file(storage: Storage, graph: Graph, path: str, found: Explanation, *, is_guess: bool) -> list[TaskRecord]:
    tree, tasks = load_tree(storage, graph.goal.tree), list(graph.descendants(graph.root))
    found.file, found.hash = path, tree[path].hash if path in tree else None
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
        reads=[read for read in task.reads if read.hash or read.kind == "file"],
        writes=sorted(layer_of(storage, task)),
        calls=[
            CallMade(tool=step.name, args=load_value(storage, step.args), error=step.error, definition=step.definition)
            for step in steps
            if step.kind == "tool"
        ],
        models=list(dict.fromkeys(step.name for step in steps if step.kind == "model")),
        checks=task.checks,
        sources=task.sources,
        approvals=approvals,
        reused_from=task.reused and task.reused.goal,
        corrected_by=task.corrected_by,
    )
