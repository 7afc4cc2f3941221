"""Workers' heartbeats, the leases that they renew, and their tools."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.commits import attempts, goals
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.statements import Statement
from goalgraph_orchestrator.store.tables import RoleToolsRow, WorkerRow, table_of
from goalgraph_shared.contracts.protocol import Heartbeat
from goalgraph_shared.contracts.roles import ToolInfo

workers, role_tools = table_of(WorkerRow), table_of(RoleToolsRow)

_LIVE = select(attempts.c.token).where(attempts.c.ended_at.is_(None))
_SEEN = Statement(
    select(workers.c.name, workers.c.roles, workers.c.slots, workers.c.tokens)
    .where(workers.c.seen_at >= bindparam("after"))
    .order_by(workers.c.name)
)


class Worker(NamedTuple):
    name: str
    roles: list[str]
    slots: int
    tokens: list[str]


def record_heartbeat(database: Database, connection: Connection, beat: Heartbeat, now: float) -> None:
    if beat.leaving:
        connection.execute(delete(workers).where(workers.c.name == beat.worker))
        return
    row = {"name": beat.worker, "seen_at": now, "slots": beat.slots}
    connection.execute(
        database.upsert(workers), {**row, "roles": json.dumps(beat.roles), "tokens": json.dumps(beat.tokens)}
    )
    for role, tools in sorted((beat.tools or {}).items()):
        connection.execute(
            database.upsert(role_tools), {"role": role, "body": codecs.TOOLS.dump(codecs.RoleTools(tools))}
        )


def ended_tokens(connection: Connection, worker: str, tokens: Collection[str]) -> list[str]:
    live = set(connection.scalars(_LIVE.where(attempts.c.worker == worker))) if tokens else set()
    return [token for token in tokens if token not in live]


def live_workers(connection: Connection, seen_after: float) -> list[Worker]:
    rows = _SEEN.rows(connection, after=seen_after)
    return [Worker(name, json.loads(roles), slots, json.loads(tokens)) for name, roles, slots, tokens in rows]


def lapsed_tokens(connection: Connection, before: float) -> list[str]:
    """Attempts that were neither claimed nor listed in a heartbeat since then."""
    old = connection.scalars(_LIVE.where(attempts.c.claimed_at < before)).all()
    renewed = {token for worker in live_workers(connection, before) for token in worker.tokens} if old else set()
    return sorted(token for token in old if token not in renewed)


def forget_workers(connection: Connection, seen_before: float) -> None:
    connection.execute(delete(workers).where(workers.c.seen_at < seen_before))


def tool_bodies(connection: Connection) -> dict[str, str]:
    return dict(connection.execute(select(role_tools)).all())


def parse_tools(bodies: dict[str, str]) -> dict[str, dict[str, ToolInfo]]:
    return {role: {each.name: each for each in codecs.TOOLS.load(body).tools} for role, body in bodies.items()}


def due_goals(connection: Connection, now: float, limit: int) -> list[str]:
    return list(
        connection.scalars(select(goals.c.id).where(goals.c.wake_at <= now).order_by(goals.c.wake_at).limit(limit))
    )
