"""Which goals have work for a role."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, case, func, select

from goalgraph_orchestrator.engine.records import Backlog
from goalgraph_orchestrator.store.commits import attempts, backlog
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.statements import Statement, among, listed
from goalgraph_orchestrator.store.tables import LockRow, table_of

_locks = table_of(LockRow)

HOME_SECONDS = 2.0
# For a while a goal comes last at all replicas but the one that has it in memory, so that two do not meet at its lock.
_is_left = case(((backlog.c.home != bindparam("replica")) & (backlog.c.ready_since > bindparam("since")), 1), else_=0)
# Goals with nothing but suspect tasks are ranked apart, because not every worker may take those.
_place = func.row_number().over(
    partition_by=(backlog.c.tenant, backlog.c.ready == backlog.c.suspect),
    order_by=(backlog.c.priority.desc(), _is_left, backlog.c.served_at, backlog.c.goal_id),
)
_ranked = (
    select(*(backlog.c[name] for name in Backlog._fields), _place.label("place"))
    .where(backlog.c.role == bindparam("role"), backlog.c.ready > 0)
    .subquery()
)
_CANDIDATES = Statement(select(_ranked).where(_ranked.c.place <= bindparam("count")))
_TOTALS = select(
    backlog.c.role,
    backlog.c.tenant,
    func.sum(backlog.c.ready),
    func.sum(backlog.c.running),
    func.min(backlog.c.ready_since),
).group_by(backlog.c.role, backlog.c.tenant)
_BY_TICKET = Statement(select(attempts.c.ticket, attempts.c.token).where(among(attempts.c.ticket, "tickets")))
_SUSPECT_HOLDERS = select(attempts.c.worker).where(attempts.c.ended_at.is_(None), attempts.c.is_suspect)
_READY_ROLES = Statement(select(backlog.c.role).where(backlog.c.goal_id == bindparam("goal"), backlog.c.ready > 0))


class Total(NamedTuple):
    role: str
    tenant: str
    ready: int
    running: int
    ready_since: float | None


def candidates(connection: Connection, role: str, count: int, replica: str, now: float) -> list[tuple[int, Backlog]]:
    """Each tenant's next goals, with their place in its line. Read without locks, so check again."""
    rows = _CANDIDATES.rows(connection, role=role, count=count, replica=replica, since=now - HOME_SECONDS)
    return [(row[-1], Backlog(*row[:-1])) for row in rows]


def totals(connection: Connection) -> list[Total]:
    return [Total(*row) for row in connection.execute(_TOTALS)]


def unserved(connection: Connection, roles: Collection[str], ready_before: float, limit: int) -> list[tuple[str, str]]:
    """The goals that have long had ready tasks for some other role, each with that role."""
    query = select(backlog.c.goal_id, backlog.c.role).where(backlog.c.role.not_in(roles), backlog.c.ready > 0)
    return list(map(tuple, connection.execute(query.where(backlog.c.ready_since < ready_before).limit(limit))))


def ready_roles(connection: Connection, goal_id: str) -> list[str]:
    return _READY_ROLES.column(connection, goal=goal_id)


def tokens_by_ticket(connection: Connection, tickets: Collection[str]) -> dict[str, str]:
    return dict(_BY_TICKET.rows(connection, tickets=listed(tickets)))


def suspect_holders(connection: Connection) -> set[str]:
    return set(connection.scalars(_SUSPECT_HOLDERS))


def lock(database: Database, connection: Connection, name: str) -> None:
    """Held until the transaction ends. SQLite has one writer anyway."""
    if not database.is_sqlite:
        connection.execute(database.upsert(_locks, ["name"]), {"name": name})
