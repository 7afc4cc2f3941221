"""A stored goal as a graph to look at. Nothing is written back."""

from collections.abc import Iterable
from dataclasses import asdict

from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.plans import current_plan, planned_of
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.files.storage import Storage, load_changes
from goalgraph_orchestrator.store import commits, queries
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.files import Layer
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.views import FileView
from goalgraph_shared.contracts.work import Step


def load_graph(connection: Connection, tenant: str, goal_id: str, world: World) -> Graph:
    """Raises `NotFound`, also for another tenant's goal."""
    goal, rows = queries.goal(connection, tenant, goal_id), commits.load_since(connection, goal_id, 0)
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


def plan_of(connection: Connection, graph: Graph) -> Plan | None:
    """The goal's plan as it ended, with the inputs that any revision declared."""
    revisions = [each.plan for each in queries.revisions(connection, graph.goal.id, 0, 10**6) if each.task is None]
    if (plan := current_plan(graph, graph.root)) is None:
        proposal = planned_of(graph.root).proposal
        return proposal.plan if proposal else None
    plan.inputs = {name: schema for each in revisions for name, schema in each.get("inputs", {}).items()}
    plan.description = revisions[0].get("description")
    return plan


def written_files(storage: Storage, tasks: Iterable[TaskRecord]) -> list[FileView]:
    """Each file as the last of these tasks to change it left it."""
    latest = {
        path: entry and FileView(path=path, task=task.id, **asdict(entry))
        for task in sorted(tasks, key=lambda task: task.ended_at or 0.0)
        for path, entry in layer_of(storage, task).items()
    }
    return [file for _, file in sorted(latest.items()) if file]
