"""Stored keys, kept in memory so that checking one costs no query, and the dashboard's sessions that stand for them."""

import asyncio
import time
from collections.abc import Collection

from sqlalchemy import delete, insert, select, update

from goalgraph_orchestrator.engine.records import KeyRecord
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables import keys, sessions

_FRESH_SECONDS = 2.0
"""How long a key that was revoked on another replica may go on working here."""
_MIN_RELOAD_PAUSE_SECONDS = 0.25


def add(connection: Connection, key: KeyRecord) -> None:
    row = {"id": key.id, "tenant": key.tenant, "is_revoked": False, "body": codecs.KEY.dump(key)}
    connection.execute(insert(keys), row)


def with_hash(connection: Connection, key_hash: str) -> KeyRecord | None:
    """This also finds a key that was revoked."""
    body = connection.scalar(select(keys.c.body).where(keys.c.body.contains(f'"hash":"{key_hash}"')))
    if body is None:
        return None
    return codecs.KEY.load(body)


def by_id(connection: Connection, ids: Collection[str]) -> dict[str, KeyRecord]:
    if not ids:
        return {}
    bodies = connection.scalars(select(keys.c.body).where(keys.c.id.in_(ids)))
    return {key.id: key for key in map(codecs.KEY.load, bodies)}


def unrevoked(connection: Connection) -> list[KeyRecord]:
    return list(map(codecs.KEY.load, connection.scalars(select(keys.c.body).where(~keys.c.is_revoked))))


def key_page(connection: Connection, tenant: str | None, after: str | None, limit: int) -> list[KeyRecord]:
    """The oldest key comes first. Without a tenant, the keys of every tenant are listed."""
    query = select(keys.c.body).where(keys.c.id > (after or "")).order_by(keys.c.id).limit(limit)
    if tenant:
        query = query.where(keys.c.tenant == tenant)
    return list(map(codecs.KEY.load, connection.scalars(query)))


def revoke(connection: Connection, tenant: str | None, key_id: str, now: float, by: str) -> KeyRecord:
    body = connection.scalar(select(keys.c.body).where(keys.c.id == key_id).with_for_update())
    if body is None:
        raise NotFound("key", key_id)
    key = codecs.KEY.load(body)
    if tenant is not None and key.tenant != tenant:
        raise NotFound("key", key_id)
    if key.revoked_at is None:
        key.revoked_at = now
        key.revoked_by = by
        connection.execute(update(keys).where(keys.c.id == key_id).values(is_revoked=True, body=codecs.KEY.dump(key)))
    return key


class Keyring:
    """The keys that are not revoked, in memory. Use the keyring only on the API's event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_hash: dict[str, KeyRecord] = {}
        self._read_at = float("-inf")
        self._reloading = asyncio.Lock()

    async def find(self, key_hash: str) -> KeyRecord | None:
        """Returns None for a key that is unknown or revoked."""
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
        connection.execute(delete(sessions).where(sessions.c.expires_at <= now))
        connection.execute(insert(sessions).values(id=name, key_hash=key_hash, expires_at=now + seconds))


def find_session(connection: Connection, name: str, now: float) -> str | None:
    """The hash of the key that the session stands for."""
    key_hash: str | None = connection.scalar(
        select(sessions.c.key_hash).where(sessions.c.id == name, sessions.c.expires_at > now)
    )
    return key_hash


def take_session(database: Database, name: str) -> str | None:
    """Remove the session, and return its key's hash. Of several callers, only one gets that."""
    statement = delete(sessions).where(sessions.c.id == name, sessions.c.expires_at > database.now())
    with database.write() as connection:
        key_hash: str | None = connection.scalar(statement.returning(sessions.c.key_hash))
    return key_hash
