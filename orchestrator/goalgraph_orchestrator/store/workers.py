"""Workers' heartbeats, the leases that they renew, and their tools."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.commits import attempts, goals
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.statements import Statement
from goalgraph_orchestrator.store.tables import RoleToolsRow, ToolsetRow, WorkerRow, table_of
from goalgraph_shared.contracts.protocol import Heartbeat
from goalgraph_shared.contracts.roles import Catalogue, Role, Toolset

workers, role_tools, toolsets = table_of(WorkerRow), table_of(RoleToolsRow), table_of(ToolsetRow)
_KEEP_TOOLSETS_SECONDS = 7 * 86_400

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
    row = {"name": beat.worker, "seen_at": now, "slots": beat.slots, "toolsets": json.dumps([*beat.toolsets.values()])}
    connection.execute(
        database.upsert(workers), {**row, "roles": json.dumps(beat.roles), "tokens": json.dumps(beat.tokens)}
    )
    for role, tools in sorted((beat.tools or {}).items()):
        offer = {"role": role, "body": codecs.TOOLS.dump(codecs.RoleTools(tools, beat.named))}
        connection.execute(database.upsert(role_tools), offer)
        if role in beat.toolsets:
            connection.execute(
                database.upsert(toolsets, []), {**offer, "id": beat.toolsets[role], "registered_at": now}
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
    is_old = toolsets.c.registered_at < seen_before - _KEEP_TOOLSETS_SECONDS
    connection.execute(delete(toolsets).where(is_old, toolsets.c.id.not_in(_toolsets_in_use(connection, 0))))


def _toolsets_in_use(connection: Connection, seen_after: float) -> set[str]:
    lists = connection.scalars(select(workers.c.toolsets).where(workers.c.seen_at >= seen_after).distinct())
    return {name for each in lists for name in json.loads(each or "[]")}


class Offers(NamedTuple):
    """All that a catalogue is made from, but for the toolsets' bodies, which never change."""

    latest: dict[str, str]
    toolsets: list[str]
    live: set[str]


def offers(connection: Connection, seen_after: float) -> Offers:
    ids = connection.scalars(select(toolsets.c.id).order_by(toolsets.c.registered_at, toolsets.c.id)).all()
    return Offers(
        dict(connection.execute(select(role_tools)).all()), list(ids), _toolsets_in_use(connection, seen_after)
    )


def catalogue(connection: Connection, roles: dict[str, Role], found: Offers) -> Catalogue:
    """Of a tool that live workers have in several versions, plans see the one with most parameters, then the newest."""
    tools = {role: _toolset(body, is_live=False).tools for role, body in found.latest.items()}
    versions: dict[str, dict[str, Toolset]] = {}
    for row in connection.execute(select(toolsets).order_by(toolsets.c.registered_at)):
        versions.setdefault(row.role, {})[row.id] = _toolset(row.body, is_live=row.id in found.live)
    for role, known in versions.items():
        if live := [info for each in known.values() if each.is_live for info in each.tools.values()]:
            tools[role] = {
                info.name: info for info in sorted(live, key=lambda info: len(info.parameters.get("properties", ())))
            }
    return Catalogue(roles, tools, versions)


def _toolset(body: str, *, is_live: bool) -> Toolset:
    offer = codecs.TOOLS.load(body)
    return Toolset({each.name: each for each in offer.tools}, frozenset(offer.named), is_live)


def due_goals(connection: Connection, now: float, limit: int) -> list[str]:
    return list(
        connection.scalars(select(goals.c.id).where(goals.c.wake_at <= now).order_by(goals.c.wake_at).limit(limit))
    )
