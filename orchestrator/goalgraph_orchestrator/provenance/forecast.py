"""A dry run: the real transitions on a goal in memory, with every task's output taken to stay the same."""

from dataclasses import dataclass, field, replace

from goalgraph_orchestrator.coordinator.preparation import prepare
from goalgraph_orchestrator.coordinator.storage import Storage
from goalgraph_orchestrator.coordinator.transitions.creating import NewGoal, create
from goalgraph_orchestrator.coordinator.transitions.flow import prepared, settle
from goalgraph_orchestrator.coordinator.transitions.graph import Graph, World
from goalgraph_orchestrator.coordinator.transitions.inputs import needed_tasks
from goalgraph_orchestrator.provenance.earlier import Earlier
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_shared.contracts.provenance import Forecast, Outlook
from goalgraph_shared.jsondata import content_hash


@dataclass(frozen=True, eq=False)
class Scratch:
    """Reads a tenant's blobs, and keeps what is written in memory."""

    stored: Storage
    written: dict[str, bytes] = field(default_factory=dict)

    def get(self, name: str) -> bytes:
        return self.written[name] if name in self.written else self.stored.get(name)

    def put(self, content: bytes) -> str:
        self.written[name := content_hash(content)] = content
        return name

    def size(self, name: str) -> int | None:
        return len(self.written[name]) if name in self.written else self.stored.size(name)


def forecast(new: NewGoal, earlier: Earlier, storage: Storage, world: World) -> Forecast:
    graph = create(new, world)
    settle(graph)
    judged: dict[str, None] = {}
    while jobs := graph.take_outbox().preparations:
        for job in jobs:
            outcome = prepare(job, storage, world.settings.limits)
            if job.refresh is not None and not (outcome.failure or outcome.skip):
                outcome = replace(outcome, verdict=earlier.judge(job, outcome.changes, as_if_unchanged=True))
            judged.pop(job.task, None)  # A group comes again, after its children.
            judged[job.task] = None
            prepared(graph, job, outcome)
            settle(graph)
    tasks = [graph.tasks[name] for name in {**judged, **graph.tasks} if graph.tasks[name].parent is not None]
    return Forecast(earlier=earlier.graph.goal.id, tasks=_outlooks(graph, tasks))


def _outlooks(graph: Graph, tasks: list[TaskRecord]) -> list[Outlook]:
    causes: dict[str, str] = {}
    """For a task whose output may change, the one that surely runs."""
    outlooks = []
    for task in tasks:
        is_group = task.kind in ("planner", "for_each")
        before = [*needed_tasks(graph, task), *(graph.children(task) if is_group else ())]
        if task.parent is not None and task.kind not in ("review", "plan", "survey"):
            before += [graph.tasks[name] for name in graph.tasks[task.parent].needs]
        cause = next((causes[each.id] for each in before if each.id in causes), None)
        if task.stale or cause:
            causes[task.id] = task.id if task.stale else str(cause)
        if task.stale:
            outlooks.append(Outlook(task=task.id, verdict="run", why=task.stale))
        elif is_group and task.is_launched:
            continue
        elif cause:
            outlooks.append(Outlook(task=task.id, verdict="maybe", why=f"if {cause} comes out differently"))
        elif task.reused:
            outlooks.append(Outlook(task=task.id, verdict="reuse"))
        elif task.state != "skipped":
            outlooks.append(Outlook(task=task.id, verdict="maybe", why="it depends on how the run goes"))
    return outlooks
