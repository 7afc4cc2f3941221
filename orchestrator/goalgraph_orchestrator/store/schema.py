"""Bringing a database to this version's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import inspect, text

from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_shared.problems import InvalidInput

MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = text("SELECT pg_advisory_xact_lock(hashtext('goalgraph migrations'))")


def known_revisions() -> list[str]:
    """The oldest revision comes first. A migration's file name begins with its revision."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def migrate(database: Database) -> tuple[str | None, str]:
    """Replicas may call this at the same time. Returns the revisions before and after."""
    known = known_revisions()
    with database.read() as connection:
        before = current_revision(connection)
        if before != known[-1]:
            before = _upgrade(database, connection)
    return before, known[-1]


def _known_revision(connection: Connection) -> str | None:
    revision = current_revision(connection)
    known = known_revisions()
    if revision is not None and revision not in known:
        raise InvalidInput(
            f"the database has schema {revision}, which is newer than this goalgraph's {known[-1]}; upgrade goalgraph"
        )
    return revision


def _upgrade(database: Database, connection: Connection) -> str | None:
    """Returns the revision that it found once it had the lock, which another replica may have held first."""
    from alembic import command  # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    transaction = _sqlite_transaction if database.is_sqlite else _postgres_transaction
    with transaction(connection):
        before = _known_revision(connection)
        command.upgrade(config, "head")
    return before


@contextmanager
def _postgres_transaction(connection: Connection) -> Iterator[None]:
    connection.exec_driver_sql("BEGIN")
    connection.execute(_MIGRATION_LOCK)
    yield
    connection.commit()


@contextmanager
def _sqlite_transaction(connection: Connection) -> Iterator[None]:
    # With foreign keys on, rebuilding a table would delete its children's rows.
    connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
    try:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
        if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise InvalidInput(f"the migration would leave rows of {broken[0]} without their goal; nothing was changed")
        connection.commit()
    finally:
        connection.rollback()
        connection.exec_driver_sql("PRAGMA foreign_keys=ON")
