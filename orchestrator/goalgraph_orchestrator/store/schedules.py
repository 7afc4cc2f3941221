"""Stored schedules, and the goals that they have open."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import bindparam, delete, func, select, tuple_

from goalgraph_orchestrator.engine.records import ScheduleRecord
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.commits import goals, labels
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.statements import Put, Statement, put_all
from goalgraph_orchestrator.store.tables import ScheduleRow, table_of

LABEL = "schedule"
Name = tuple[str, str]
"""A tenant, and its schedule."""

_table = table_of(ScheduleRow)
_name = tuple_(_table.c.tenant, _table.c.name)
_PUT = Put(_table, ("due_at", "body"))
_DUE = Statement(
    select(_table.c.body)
    .where(_table.c.due_at <= bindparam("now"))
    .order_by(_table.c.due_at)
    .limit(bindparam("most"))
    .offset(0)
)


def find(connection: Connection, tenant: str, name: str, *, lock: bool = False) -> ScheduleRecord | None:
    query = select(_table.c.body).where(_table.c.tenant == tenant, _table.c.name == name)
    body = connection.scalar(query.with_for_update() if lock else query)
    return codecs.SCHEDULE.load(body) if body else None


def get(connection: Connection, tenant: str, name: str, *, lock: bool = False) -> ScheduleRecord:
    if (schedule := find(connection, tenant, name, lock=lock)) is None:
        raise NotFound("schedule", name)
    return schedule


def lock_all(connection: Connection, names: Collection[Name]) -> list[ScheduleRecord]:
    query = select(_table.c.body).where(_name.in_(names)).order_by(_table.c.tenant, _table.c.name)
    return list(map(codecs.SCHEDULE.load, connection.scalars(query.with_for_update())))


def page(connection: Connection, tenant: str, after: str, limit: int) -> list[ScheduleRecord]:
    query = select(_table.c.body).where(_table.c.tenant == tenant, _table.c.name > after)
    return list(map(codecs.SCHEDULE.load, connection.scalars(query.order_by(_table.c.name).limit(limit))))


def count(connection: Connection, tenant: str) -> int:
    return connection.execute(select(func.count()).where(_table.c.tenant == tenant)).scalar_one()


def due(connection: Connection, now: float, most: int) -> list[ScheduleRecord]:
    return list(map(codecs.SCHEDULE.load, _DUE.column(connection, now=now, most=most)))


def save(connection: Connection, schedules: Iterable[ScheduleRecord]) -> None:
    rows = [
        {"tenant": each.tenant, "name": each.name, "due_at": each.due_at, "body": codecs.SCHEDULE.dump(each)}
        for each in schedules
    ]
    put_all(connection, {_PUT: rows})


def remove(connection: Connection, tenant: str, name: str) -> None:
    if not connection.execute(delete(_table).where(_table.c.tenant == tenant, _table.c.name == name)).rowcount:
        raise NotFound("schedule", name)


def open_goals(connection: Connection, names: Collection[str]) -> defaultdict[Name, dict[str, str | None]]:
    """For each schedule of these names, the ids of its open goals with their idempotency keys."""
    query = select(goals.c.tenant, labels.c.value, goals.c.id, goals.c.idempotency_key).join(labels)
    found: defaultdict[Name, dict[str, str | None]] = defaultdict(dict)
    query = query.where(labels.c.name == LABEL, labels.c.value.in_(names), goals.c.ended_at.is_(None))
    for tenant, name, goal_id, key in connection.execute(query):
        found[tenant, name][goal_id] = key
    return found
