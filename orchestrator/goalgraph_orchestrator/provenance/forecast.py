"""A dry run: the real transitions on a goal in memory, with every task's output taken to stay the same."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from goalgraph_orchestrator.coordinator.preparation import prepare
from goalgraph_orchestrator.coordinator.storage import Storage
from goalgraph_orchestrator.coordinator.transitions.creating import NewGoal, create
from goalgraph_orchestrator.coordinator.transitions.flow import prepared, settle
from goalgraph_orchestrator.coordinator.transitions.graph import Graph, World
from goalgraph_orchestrator.provenance.earlier import Earlier
from goalgraph_orchestrator.provenance.lineage import spread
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
    while jobs := graph.take_outbox().preparations:
        for job in jobs:
            outcome = prepare(job, storage, world.settings.limits)
            if job.refresh is not None and not (outcome.failure or outcome.skip):
                outcome = replace(outcome, verdict=earlier.judge(job, outcome.changes, as_if_unchanged=True))
            prepared(graph, job, outcome)
            settle(graph)
    return Forecast(earlier=earlier.graph.goal.id, tasks=list(_outlooks(graph)))


def _outlooks(graph: Graph) -> Iterator[Outlook]:
    tasks = list(graph.descendants(graph.root))
    causes = spread(graph, [task for task in tasks if task.stale])
    for task in tasks:
        if task.stale:
            yield Outlook(task=task.id, verdict="run", why=task.stale)
        elif task.kind in ("planner", "for_each") and task.is_launched:
            continue
        elif task.id in causes:
            yield Outlook(task=task.id, verdict="maybe", why=f"if {causes[task.id]} comes out differently")
        elif task.reused:
            yield Outlook(task=task.id, verdict="reuse")
        elif task.state != "skipped":
            yield Outlook(task=task.id, verdict="maybe", why="it depends on how the run goes")
