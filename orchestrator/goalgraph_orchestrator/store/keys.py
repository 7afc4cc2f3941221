"""Stored keys."""

from dataclasses import dataclass

from sqlalchemy import insert, select, update

from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store.codec import Codec
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.tables.columns import table_of
from goalgraph_orchestrator.store.tables.keys import KeyRow
from goalgraph_shared.contracts.keys import Scope


@dataclass(slots=True)
class KeyRecord:
    id: str
    hash: str
    name: str
    tenant: str
    scopes: list[Scope]
    created_at: float
    created_by: str
    roles: list[str] | None = None
    expires_at: float | None = None
    revoked_at: float | None = None
    revoked_by: str | None = None

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


_keys, _KEY = table_of(KeyRow), Codec(KeyRecord)


def add(connection: Connection, key: KeyRecord) -> None:
    connection.execute(insert(_keys), {"id": key.id, "tenant": key.tenant, "is_revoked": False, "body": _KEY.dump(key)})


def unrevoked(connection: Connection) -> list[KeyRecord]:
    return list(map(_KEY.load, connection.scalars(select(_keys.c.body).where(~_keys.c.is_revoked))))


def key_page(connection: Connection, tenant: str | None, after: str | None, limit: int) -> list[KeyRecord]:
    """Oldest first. No tenant means every tenant."""
    query = select(_keys.c.body).where(_keys.c.id > (after or "")).order_by(_keys.c.id).limit(limit)
    return list(map(_KEY.load, connection.scalars(query.where(_keys.c.tenant == tenant) if tenant else query)))


def revoke(connection: Connection, tenant: str | None, key_id: str, now: float, by: str) -> KeyRecord:
    body = connection.scalar(select(_keys.c.body).where(_keys.c.id == key_id).with_for_update())
    if body is None or tenant not in (None, (key := _KEY.load(body)).tenant):
        raise NotFound("key", key_id)
    if key.revoked_at is None:
        key.revoked_at, key.revoked_by = now, by
        connection.execute(update(_keys).where(_keys.c.id == key_id).values(is_revoked=True, body=_KEY.dump(key)))
    return key
