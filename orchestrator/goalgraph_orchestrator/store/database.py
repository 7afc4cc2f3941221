"""Connections, transactions and the clock, the same on SQLite and PostgreSQL."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from sqlite3 import DataError
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite

from goalgraph_orchestrator.errors import StoreUnavailable, Unstorable
from goalgraph_orchestrator.store.statements import run
from goalgraph_shared.problems import InvalidInput

__all__ = ["Connection", "Database", "Disconnected"]

_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^/?]*@)?)([^/?@,]*,[^/?@]*)(?=/)")
_SET_UNLESS_GIVEN = "SELECT set_config(name, %s, false) FROM pg_settings WHERE name = %s AND source <> 'client'"
_POSTGRES_CLOCK = text("SELECT extract(epoch FROM clock_timestamp())")
_POSTGRES_SETTINGS = {
    # A frozen replica must not hold a goal's lock for ever.
    "idle_in_transaction_session_timeout": "30s",
    # Plans are kept. One made while a table was small must still be good after a burst of work.
    "enable_seqscan": "off",
    "jit": "off",
}


class Disconnected(StoreUnavailable):
    """The database cannot be reached at all."""


class Database:
    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        backend = parsed.get_backend_name() if parsed else ""
        if parsed is None or backend not in ("sqlite", "postgresql", "postgres") or not parsed.database:
            raise InvalidInput("GOALGRAPH_DATABASE_URL must look like postgresql://host/name or sqlite:///path")
        self.file = Path(parsed.database) if backend == "sqlite" else None
        self.engine = _sqlite_engine(self.file) if self.file else _postgres_engine(parsed)
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.file else nullcontext()
        self._clock_offset = 0.0

    @property
    def is_sqlite(self) -> bool:
        return self.file is not None

    def now(self) -> float:
        """The database's time, without a query: `sync_clock` keeps the difference."""
        return time.time() + self._clock_offset

    def sync_clock(self) -> None:
        if not self.is_sqlite:
            with self.read() as connection:
                before = time.time()
                theirs = float(connection.scalar(_POSTGRES_CLOCK))
                self._clock_offset = theirs - (before + time.time()) / 2

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement is a transaction of its own."""
        try:
            try:
                connection = self.engine.connect()
            except exc.DBAPIError as error:
                raise Disconnected(f"cannot connect to the database: {error.orig}") from error
            with connection:
                yield connection
        except exc.DBAPIError as error:
            # Bad data, and past a limit of the server's.
            if str(getattr(error.orig, "sqlstate", "")).startswith(("22", "54")) or isinstance(error.orig, DataError):
                raise Unstorable(f"the database cannot hold this: {error.orig}") from error
            kind = Disconnected if error.connection_invalidated else StoreUnavailable
            raise kind(f"the database failed: {error.orig}") from error
        except exc.TimeoutError as error:
            raise StoreUnavailable("every database connection is busy") from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._one_writer, self.read() as connection, connection.begin():
            # SQLite would take its lock late, at the first write, and lose concurrent updates.
            run(connection, "BEGIN IMMEDIATE" if self.is_sqlite else f"BEGIN{connection.info.get('local', '')}")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every statement sees the same moment."""
        with self.read() as connection, connection.begin():
            run(connection, "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def upsert(self, table: Table, changing: Sequence[str] | None = None) -> Insert:
        """Insert, or update the `changing` columns (default: all) of the row with the same key."""
        insert = (sqlite.insert if self.is_sqlite else postgresql.insert)(table)
        key = [column.name for column in table.primary_key]
        names = [each.name for each in table.columns if each.name not in key] if changing is None else changing
        if not names:
            return insert.on_conflict_do_nothing(index_elements=key)
        return insert.on_conflict_do_update(index_elements=key, set_={name: insert.excluded[name] for name in names})

    def close(self) -> None:
        self.engine.dispose()


def _parse(url: str) -> URL | None:
    """SQLAlchemy takes libpq's list of hosts only as parameters."""
    try:
        if not (several := _SEVERAL_HOSTS.match(url)):
            return make_url(url)
        hosts = [urlsplit(f"//{each}") for each in several[2].split(",")]
        places = {"host": [each.hostname or "" for each in hosts], "port": [str(each.port or 5432) for each in hosts]}
        return make_url(several[1] + url[several.end() :]).update_query_dict(
            {name: ",".join(each) for name, each in places.items()}
        )
    except (exc.ArgumentError, ValueError):
        return None


def _sqlite_engine(file: Path) -> Engine:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = create_engine(
        f"sqlite:///{file}",
        paramstyle="named",
        connect_args={"isolation_level": None, "timeout": 30},
        max_overflow=40,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # auto_vacuum takes hold only in a new file. It lets pruning give space back.
        for pragma in ("auto_vacuum=INCREMENTAL", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: URL) -> Engine:
    # Without autocommit each read would end in a rollback, which makes psycopg drop its prepared statements.
    options = {"connect_timeout": 5, "tcp_user_timeout": 20_000, "autocommit": True}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={name: value for name, value in options.items() if name not in url.query},
        pool_size=8,
        max_overflow=16,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        if connection.execute("SELECT pg_backend_pid()").fetchone()[0] == connection.info.backend_pid:
            for name, value in _POSTGRES_SETTINGS.items():
                connection.execute(_SET_UNLESS_GIVEN, (value, name))
        else:
            # A pooler answered. Each transaction may get another session, so nothing may be left in one.
            connection.prepare_threshold = None
            record.info["local"] = "".join(
                f"; SET LOCAL {name} = '{value}'" for name, value in _POSTGRES_SETTINGS.items()
            )

    return engine
