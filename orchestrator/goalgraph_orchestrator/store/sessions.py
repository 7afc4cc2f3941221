"""The dashboard's sessions and one-time links."""

from sqlalchemy import delete, insert, select

from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables.columns import table_of
from goalgraph_orchestrator.store.tables.sessions import SessionRow

_table = table_of(SessionRow)


def add(database: Database, name: str, key_hash: str, seconds: float) -> None:
    now = database.now()
    with database.write() as connection:
        connection.execute(delete(_table).where(_table.c.expires_at <= now))
        connection.execute(insert(_table).values(id=name, key_hash=key_hash, expires_at=now + seconds))


def find(connection: Connection, name: str, now: float) -> str | None:
    key_hash: str | None = connection.scalar(
        select(_table.c.key_hash).where(_table.c.id == name, _table.c.expires_at > now)
    )
    return key_hash


def take(database: Database, name: str) -> str | None:
    """Remove the row. Of several callers, one gets its content."""
    statement = delete(_table).where(_table.c.id == name, _table.c.expires_at > database.now())
    with database.write() as connection:
        key_hash: str | None = connection.scalar(statement.returning(_table.c.key_hash))
    return key_hash
