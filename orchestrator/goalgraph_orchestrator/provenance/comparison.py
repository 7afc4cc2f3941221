"""A refresh beside the earlier goal: what a dry run expects to run, and afterwards what differed and was saved."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from goalgraph_orchestrator.engine.flow import prepared, settle
from goalgraph_orchestrator.engine.goals import NewGoal, create, take_turn
from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.records import GoalRecord
from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree
from goalgraph_orchestrator.preparing import prepare
from goalgraph_orchestrator.provenance.earlier import Earlier
from goalgraph_orchestrator.provenance.explanation import spread
from goalgraph_orchestrator.provenance.staleness import differs
from goalgraph_orchestrator.views import changed_file, result_view
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Tree
from goalgraph_shared.contracts.provenance import Comparison, Forecast, Outlook
from goalgraph_shared.contracts.views import ProducedFile
from goalgraph_shared.file_view import View
from goalgraph_shared.jsondata import content_hash


@dataclass(frozen=True, eq=False)
class Scratch:
    """Reads a tenant's blobs, and keeps what is written in memory."""

    stored: Storage
    written: dict[str, bytes] = field(default_factory=dict)

    def get(self, name: str) -> bytes:
        if name in self.written:
            return self.written[name]
        return self.stored.get(name)

    def chunks(self, name: str) -> Iterator[bytes]:
        yield self.get(name)

    def put(self, content: bytes) -> str:
        name = content_hash(content)
        self.written[name] = content
        return name

    def size(self, name: str) -> int | None:
        if name in self.written:
            return len(self.written[name])
        return self.stored.size(name)


def forecast(new: NewGoal, earlier: Earlier, storage: Storage, world: World) -> Forecast:
    """Runs the real engine on a goal that is never stored, with every task's earlier work standing in for it."""
    graph = create(new, world)
    take_turn(graph)
    settle(graph)
    while jobs := graph.take_outbox().preparations:
        for job in jobs:
            outcome = prepare(job, storage, world.settings.limits)
            if job.refresh is not None and not (outcome.failure or outcome.skip):
                outcome = replace(outcome, reuse=earlier.judge(job, outcome.changes, as_if_unchanged=True))
            prepared(graph, job, outcome)
            settle(graph)
    return Forecast(earlier=earlier.graph.goal.id, tasks=list(_outlooks(graph)))


def _outlooks(graph: Graph) -> Iterator[Outlook]:
    tasks = list(graph.descendants(graph.root))
    causes = spread(graph, [task for task in tasks if task.stale])
    for task in tasks:
        if task.stale:
            yield Outlook(task=task.id, verdict="run", why=task.stale)
        elif task.is_group and task.launch.has_begun:
            continue
        elif task.id in causes:
            yield Outlook(task=task.id, verdict="maybe", why=f"if {causes[task.id]} comes out differently")
        elif task.work.reused:
            yield Outlook(task=task.id, verdict="reuse")
        elif task.state != "skipped":
            yield Outlook(task=task.id, verdict="maybe", why="it depends on how the run goes")


def compare(storage: Storage, graph: Graph, earlier_id: str, earlier: GoalRecord | None) -> Comparison:
    goal = graph.goal
    saved = Usage()
    tasks = []
    for task in graph.descendants(graph.root):
        if task.work.reused is not None:
            saved = saved.plus(task.work.reused.saved)
            tasks.append(Outlook(task=task.id, verdict="reuse"))
        elif task.attempts and goal.replay is not None:
            tasks.append(Outlook(task=task.id, verdict="run", why="it was replayed"))
        elif task.attempts:
            tasks.append(Outlook(task=task.id, verdict="run", why=task.stale or "it was corrected or replanned"))
    comparison = Comparison(earlier=earlier_id, earlier_exists=earlier is not None, tasks=tasks, saved=saved)
    if earlier is None:
        return comparison
    comparison.earlier_result = result_view(storage, earlier)
    comparison.input_files = _differences(load_tree(storage, earlier.tree), load_tree(storage, goal.tree))
    if goal.state == "succeeded":
        comparison.result_changed = differs(earlier.result, goal.result)
        written = load_changes(storage, earlier.changes).keys() | load_changes(storage, goal.changes).keys()
        differences = _differences(_final_files(storage, earlier), _final_files(storage, goal))
        comparison.files = [each for each in differences if each.path in written]
    return comparison


def _final_files(storage: Storage, goal: GoalRecord) -> Tree:
    return View(load_tree(storage, goal.tree), load_changes(storage, goal.changes), []).matching()


def _differences(before: Tree, after: Tree) -> list[ProducedFile]:
    paths = sorted(before.keys() | after.keys())
    return [
        changed_file(path, before.get(path), after.get(path)) for path in paths if before.get(path) != after.get(path)
    ]
