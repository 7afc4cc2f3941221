"""The queue of webhook messages."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, insert, select, update

from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables import deliveries

_ADD = insert(deliveries)


class Delivery(NamedTuple):
    goal_id: str
    event: int
    webhook: str
    tries: int
    due_at: float
    body: str


def add(connection: Connection, new: Sequence[Delivery]) -> None:
    connection.execute(_ADD, [each._asdict() for each in new])


def take_due(database: Database, webhook: str, count: int, lease_seconds: float) -> list[Delivery]:
    """No other replica gets these deliveries until the lease ends, which it does by itself if this replica dies."""
    now = database.now()
    due = select(deliveries).where(deliveries.c.webhook == webhook, deliveries.c.due_at <= now)
    # Mostly nothing is due, and a read shows that without a lock.
    with database.read() as connection:
        if connection.execute(due.limit(1)).first() is None:
            return []
    with database.write() as connection:
        rows = connection.execute(due.order_by(deliveries.c.due_at).limit(count).with_for_update(skip_locked=True))
        taken = [Delivery(*row) for row in rows]
        for each in taken:
            connection.execute(update(deliveries).where(_row_of(each)).values(due_at=now + lease_seconds))
        return taken


def record_outcomes(database: Database, outcomes: Sequence[tuple[Delivery, float | None]]) -> None:
    """Each delivery comes with the seconds until its next try, or with None if there will be none."""
    with database.write() as connection:
        for each, pause_seconds in outcomes:
            if pause_seconds is None:
                connection.execute(delete(deliveries).where(_row_of(each)))
            else:
                later = {"tries": each.tries + 1, "due_at": database.now() + pause_seconds}
                connection.execute(update(deliveries).where(_row_of(each)).values(later))


def _row_of(each: Delivery) -> ColumnElement[bool]:
    columns = deliveries.c
    return and_(columns.goal_id == each.goal_id, columns.event == each.event, columns.webhook == each.webhook)
