"""A stored goal as a graph to look at. Nothing is written back."""

from goalgraph_orchestrator.coordinator.storage import Storage, load_changes
from goalgraph_orchestrator.coordinator.transitions.graph import Graph, World
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_orchestrator.store import commits, reading
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.files import Layer
from goalgraph_shared.contracts.work import Step


def load_graph(connection: Connection, tenant: str, goal_id: str, world: World) -> Graph:
    """Raises `NotFound`, also for another tenant's goal."""
    reading.goal(connection, tenant, goal_id)
    goal, rows = commits.load_since(connection, goal_id, 0)
    graph = Graph(goal, commits.load_brief(connection, goal_id), world)
    graph.catch_up(goal, rows)
    return graph


def journal_of(connection: Connection, graph: Graph, task: TaskRecord) -> list[Step]:
    """The steps of the round that counts."""
    return sorted(commits.load_journal(connection, graph.goal.id, task.id, task.round), key=lambda step: step.index)


def layer_of(storage: Storage, task: TaskRecord) -> Layer:
    """What the task itself wrote."""
    if task.changes in (None, task.base) or task.kind in ("planner", "for_each"):
        return {}
    base = load_changes(storage, task.base)
    return {path: each.entry for path, each in load_changes(storage, task.changes).items() if each != base.get(path)}
