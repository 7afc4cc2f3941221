"""Stored keys, kept in memory so that checking one costs no query, and the dashboard's sessions that stand for them."""

import asyncio
import time
from collections.abc import Collection

from sqlalchemy import delete, insert, select, update

from goalgraph_orchestrator.engine.records import KeyRecord
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables import KeyRow, SessionRow, table_of

_FRESH_SECONDS = 2.0
"""How long a key that was revoked on another replica may go on working here."""
_MIN_RELOAD_PAUSE_SECONDS = 0.25
_sessions = table_of(SessionRow)


_keys = table_of(KeyRow)


def add(connection: Connection, key: KeyRecord) -> None:
    connection.execute(
        insert(_keys), {"id": key.id, "tenant": key.tenant, "is_revoked": False, "body": codecs.KEY.dump(key)}
    )


def with_hash(connection: Connection, key_hash: str) -> KeyRecord | None:
    """Also one that was revoked."""
    body = connection.scalar(select(_keys.c.body).where(_keys.c.body.contains(f'"hash":"{key_hash}"')))
    return codecs.KEY.load(body) if body else None


def by_id(connection: Connection, ids: Collection[str]) -> dict[str, KeyRecord]:
    bodies = connection.scalars(select(_keys.c.body).where(_keys.c.id.in_(ids))) if ids else ()
    return {key.id: key for key in map(codecs.KEY.load, bodies)}


def unrevoked(connection: Connection) -> list[KeyRecord]:
    return list(map(codecs.KEY.load, connection.scalars(select(_keys.c.body).where(~_keys.c.is_revoked))))


def key_page(connection: Connection, tenant: str | None, after: str | None, limit: int) -> list[KeyRecord]:
    """Oldest first. No tenant means every tenant."""
    query = select(_keys.c.body).where(_keys.c.id > (after or "")).order_by(_keys.c.id).limit(limit)
    return list(map(codecs.KEY.load, connection.scalars(query.where(_keys.c.tenant == tenant) if tenant else query)))


def revoke(connection: Connection, tenant: str | None, key_id: str, now: float, by: str) -> KeyRecord:
    body = connection.scalar(select(_keys.c.body).where(_keys.c.id == key_id).with_for_update())
    if body is None or tenant not in (None, (key := codecs.KEY.load(body)).tenant):
        raise NotFound("key", key_id)
    if key.revoked_at is None:
        key.revoked_at, key.revoked_by = now, by
        connection.execute(update(_keys).where(_keys.c.id == key_id).values(is_revoked=True, body=codecs.KEY.dump(key)))
    return key


class Keyring:
    """Lives on the API's event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_hash: dict[str, KeyRecord] = {}
        self._read_at = float("-inf")
        self._reloading = asyncio.Lock()

    async def find(self, key_hash: str) -> KeyRecord | None:
        """None for a key that is unknown or revoked."""
        now = time.monotonic()
        if key_hash not in self._by_hash:
            await self.reload(now)  # Another replica may have just made it.
        elif now - self._read_at > _FRESH_SECONDS:
            await self.reload(now - _FRESH_SECONDS)
        return self._by_hash.get(key_hash)

    async def reload(self, since: float) -> None:
        """Hold the keys as of that moment or later. Callers share a query, so wrong keys cannot flood the database."""
        async with self._reloading:
            if self._read_at < since:
                await asyncio.sleep(max(0.0, self._read_at + _MIN_RELOAD_PAUSE_SECONDS - time.monotonic()))
                started = time.monotonic()
                self._by_hash = await asyncio.to_thread(self._read)
                self._read_at = started

    def _read(self) -> dict[str, KeyRecord]:
        with self._database.read() as connection:
            return {key.hash: key for key in unrevoked(connection)}


def add_session(database: Database, name: str, key_hash: str, seconds: float) -> None:
    now = database.now()
    with database.write() as connection:
        connection.execute(delete(_sessions).where(_sessions.c.expires_at <= now))
        connection.execute(insert(_sessions).values(id=name, key_hash=key_hash, expires_at=now + seconds))


def find_session(connection: Connection, name: str, now: float) -> str | None:
    key_hash: str | None = connection.scalar(
        select(_sessions.c.key_hash).where(_sessions.c.id == name, _sessions.c.expires_at > now)
    )
    return key_hash


def take_session(database: Database, name: str) -> str | None:
    """Remove the row. Of several callers, one gets its content."""
    statement = delete(_sessions).where(_sessions.c.id == name, _sessions.c.expires_at > database.now())
    with database.write() as connection:
        key_hash: str | None = connection.scalar(statement.returning(_sessions.c.key_hash))
    return key_hash
