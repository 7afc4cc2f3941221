"""The queue of webhook messages and notifications."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import and_, bindparam, delete, insert, select, update

from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables import deliveries

_IS_ROW = and_(
    deliveries.c.goal_id == bindparam("of_goal"),
    deliveries.c.event == bindparam("of_event"),
    deliveries.c.webhook == bindparam("of_webhook"),
)
_ADD = insert(deliveries)
_UPDATE = update(deliveries).where(_IS_ROW)
_DELETE = delete(deliveries).where(_IS_ROW)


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
        if taken:
            connection.execute(_UPDATE, [_row_of(each) | {"due_at": now + lease_seconds} for each in taken])
        return taken


def record_outcomes(database: Database, outcomes: Sequence[tuple[Delivery, float | None]]) -> None:
    """Each delivery comes with the seconds until its next try, or with None if there will be none."""
    now = database.now()
    settled = []
    put_off = []
    for each, pause_seconds in outcomes:
        if pause_seconds is None:
            settled.append(_row_of(each))
        else:
            put_off.append(_row_of(each) | {"tries": each.tries + 1, "due_at": now + pause_seconds})
    with database.write() as connection:
        if settled:
            connection.execute(_DELETE, settled)
        if put_off:
            connection.execute(_UPDATE, put_off)


def _row_of(each: Delivery) -> dict[str, Any]:
    return {"of_goal": each.goal_id, "of_event": each.event, "of_webhook": each.webhook}
