"""What can still be had of a goal whose records cannot all be read."""

from dataclasses import replace

from sqlalchemy import func, select, update

from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.records import GoalRecord
from goalgraph_orchestrator.errors import Unreadable
from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.commits import load_brief
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.tables import attempts, events, goals
from goalgraph_shared.contracts.budget import DEFAULT_BUDGET
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import Reason


def placeholder_goal(goal_id: str, tenant: str) -> GoalRecord:
    """A failed goal, to be shown in place of a record that cannot be read."""
    reason = Reason(code="internal_error", message="the goal's stored record cannot be read")
    return GoalRecord(goal_id, tenant, "unknown", 0.0, "failed", dict(DEFAULT_BUDGET), reason=reason)


def readable_brief(connection: Connection, goal_id: str) -> Brief:
    """The goal's brief, or an empty one if it cannot be read."""
    try:
        return load_brief(connection, goal_id)
    except Unreadable:
        return Brief()


def graph_without_tasks(connection: Connection, goal_id: str, world: World) -> Graph:
    """Load the goal alone, and end the leases of its tasks.

    Only the goal's own row will be rewritten. If that cannot be read either, an event keeps its text.
    """
    row = connection.execute(select(goals).where(goals.c.id == goal_id)).one()
    is_live = attempts.c.ended_at.is_(None)
    connection.execute(update(attempts).where(attempts.c.goal_id == goal_id, is_live).values(ended_at=world.now))
    brief = readable_brief(connection, goal_id)
    try:
        return Graph(replace(codecs.GOAL.load(row.body), version=row.version), brief, world)
    except Unreadable:
        goal = placeholder_goal(goal_id, row.tenant)
    goal.version = row.version
    goal.idempotency_key = row.idempotency_key
    goal.events = connection.scalar(select(func.max(events.c.id)).where(events.c.goal_id == goal_id)) or 0
    graph = Graph(goal, brief, world)
    graph.emit("goal.salvaged", record=row.body)
    return graph
