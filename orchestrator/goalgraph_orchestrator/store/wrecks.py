"""What can still be had of a goal whose records cannot all be read."""

from dataclasses import replace

from sqlalchemy import func, select, update

from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.records import GoalRecord
from goalgraph_orchestrator.errors import Unreadable
from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.commits import attempts, events, goals, load_brief
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.budget import DEFAULT_BUDGET
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import Reason


def stand_in(goal_id: str, tenant: str) -> GoalRecord:
    reason = Reason(code="internal_error", message="the goal's stored record cannot be read")
    return GoalRecord(goal_id, tenant, "unknown", 0.0, "failed", dict(DEFAULT_BUDGET), reason=reason)


def readable_brief(connection: Connection, goal_id: str) -> Brief:
    try:
        return load_brief(connection, goal_id)
    except Unreadable:
        return Brief()


def salvage(connection: Connection, goal_id: str, world: World) -> Graph:
    """The goal without its tasks, whose leases end here. Only its own row is rewritten, and an event keeps that."""
    row = connection.execute(select(goals).where(goals.c.id == goal_id)).one()
    is_live = attempts.c.ended_at.is_(None)
    connection.execute(update(attempts).where(attempts.c.goal_id == goal_id, is_live).values(ended_at=world.now))
    try:
        return Graph(
            replace(codecs.GOAL.load(row.body), version=row.version), readable_brief(connection, goal_id), world
        )
    except Unreadable:
        goal = stand_in(goal_id, row.tenant)
    goal.version, goal.idempotency_key = row.version, row.idempotency_key
    goal.events = connection.scalar(select(func.max(events.c.id)).where(events.c.goal_id == goal_id)) or 0
    graph = Graph(goal, readable_brief(connection, goal_id), world)
    graph.emit("goal.salvaged", record=row.body)
    return graph
