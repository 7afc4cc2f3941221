"""Who is calling, and what they may do."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, get_args

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from goalgraph_orchestrator import thread_pools
from goalgraph_orchestrator.api.bodies import is_large
from goalgraph_orchestrator.dashboard.sessions import key_hash_of_session
from goalgraph_orchestrator.engine.goals import Sender
from goalgraph_orchestrator.errors import Forbidden, StoreUnavailable
from goalgraph_orchestrator.service import Service
from goalgraph_shared.contracts.operations import Scope
from goalgraph_shared.settings import DEFAULT_TENANT

_BUILT_IN_SCOPES: dict[str, frozenset[Scope]] = {"admin": frozenset(get_args(Scope)), "worker": frozenset({"work"})}
BUILT_IN_NAMES = tuple(_BUILT_IN_SCOPES)

_bearer = HTTPBearer(auto_error=False)


class Unauthorised(Exception):
    """There is no valid key."""


@dataclass(frozen=True)
class Caller(Sender):
    scopes: frozenset[Scope]
    roles: frozenset[str] | None = None
    """The roles that a worker may serve. None means all."""
    key_hash: str = ""

    @property
    def is_operator(self) -> bool:
        """The default tenant's admins run the service itself."""
        return self.tenant == DEFAULT_TENANT and "admin" in self.scopes

    @property
    def only_tenant(self) -> str | None:
        """The one tenant whose keys and queues the caller sees. An operator has no such limit."""
        if self.is_operator:
            return None
        return self.tenant

    def require_role(self, role: str) -> None:
        if self.roles is not None and role not in self.roles:
            raise Forbidden(f"this key may not work for the role {role!r}")


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def hash_of(key: str) -> str:
    """Keys are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


async def authenticate(service: Service, key: str) -> Caller:
    return await recheck(service, hash_of(key))


async def recheck(service: Service, key_hash: str) -> Caller:
    """The caller as of now, for a session that remembers `Caller.key_hash` from an `authenticate`."""
    built_in_keys = {"worker": service.settings.worker_key, "admin": service.settings.admin_key}
    for name, known in built_in_keys.items():
        if known is not None and hmac.compare_digest(hash_of(known.get_secret_value()), key_hash):
            return Caller(name, DEFAULT_TENANT, _BUILT_IN_SCOPES[name], key_hash=key_hash)
    try:
        key = await service.keyring.find(key_hash)
    except StoreUnavailable:
        service.sweeper.note_outage()  # The request may have been a heartbeat.
        raise
    if key is None:
        raise Unauthorised("the key is not valid, or was revoked; check GOALGRAPH_API_KEY")
    if key.has_expired(service.database.now()):
        raise Unauthorised("the key has expired; ask an admin for a new one")
    if key.tenant != DEFAULT_TENANT and key.tenant not in service.settings.tenants:
        raise Unauthorised(f"the key's tenant {key.tenant!r} is no longer in the service's settings")
    return Caller(key.name, key.tenant, frozenset(key.scopes), frozenset(key.roles or ()), key_hash, key_id=key.id)


def caller_with(scope: Scope, *, across_tenants: bool = False) -> Callable[..., Awaitable[Caller]]:
    """A dependency that gives the caller, who must have this scope."""

    async def caller(
        request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Caller:
        service = await service_of(request)
        key_hash: str | None
        if credentials:
            key_hash = hash_of(credentials.credentials)
        else:
            key_hash = await key_hash_of_session(service, request)
        if key_hash is None:
            raise Unauthorised("a key is required; send it as 'Authorization: Bearer KEY'")
        found = await recheck(service, key_hash)
        if scope not in found.scopes:
            raise Forbidden(f"this key lacks the scope {scope!r}")
        if across_tenants and found.tenant != DEFAULT_TENANT:
            raise Forbidden(f"this concerns every tenant, so it takes a key of the tenant {DEFAULT_TENANT!r}")
        request.state.tenant = found.tenant
        if scope == "work":
            thread_pools.choose(None, "work")
        elif is_large(request) and request.method == "POST":
            thread_pools.choose(found.tenant, "bulk")
        else:
            thread_pools.choose(found.tenant, "requests")
        return found

    return caller


Serving = Annotated[Service, Depends(service_of)]
Reader = Annotated[Caller, Depends(caller_with("read"))]
Submitter = Annotated[Caller, Depends(caller_with("submit"))]
Approver = Annotated[Caller, Depends(caller_with("approve"))]
Admin = Annotated[Caller, Depends(caller_with("admin"))]
Operator = Annotated[Caller, Depends(caller_with("admin", across_tenants=True))]
Monitor = Annotated[Caller, Depends(caller_with("read", across_tenants=True))]
Worker = Annotated[Caller, Depends(caller_with("work"))]
