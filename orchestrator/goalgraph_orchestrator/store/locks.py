"""Named locks that replicas share."""

from goalgraph_orchestrator.store import tables
from goalgraph_orchestrator.store.database import Connection, Database


def acquire(database: Database, connection: Connection, name: str) -> None:
    """The lock is held until the transaction ends. SQLite has one writer anyway, and needs none."""
    if not database.is_sqlite:
        connection.execute(database.upsert(tables.locks, ["name"]), {"name": name})
