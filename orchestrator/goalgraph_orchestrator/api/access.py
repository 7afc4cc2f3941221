"""Who is calling, and what they may do."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from goalgraph_orchestrator.errors import Forbidden
from goalgraph_orchestrator.service import Service
from goalgraph_shared.settings import DEFAULT_TENANT

Scope = Literal["read", "submit", "approve", "admin", "work"]

_bearer = HTTPBearer(auto_error=False)


class Unauthorised(Exception):
    """There is no valid key."""


@dataclass(frozen=True)
class Caller:
    name: str
    tenant: str
    scopes: frozenset[Scope]
    roles: frozenset[str] | None = None
    """The roles that a worker may serve. None means all."""

    def require_role(self, role: str) -> None:
        if self.roles is not None and role not in self.roles:
            raise Forbidden(f"this key may not work for the role {role!r}")


_ADMIN = Caller("admin", DEFAULT_TENANT, frozenset({"read", "submit", "approve", "admin", "work"}))
_WORKER = Caller("worker", DEFAULT_TENANT, frozenset({"work"}))


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def authenticate(service: Service, key: str) -> Caller:
    for known, caller in ((service.settings.worker_key, _WORKER), (service.settings.admin_key, _ADMIN)):
        if known is not None and hmac.compare_digest(known.get_secret_value().encode(), key.encode()):
            return caller
    raise Unauthorised("the key is not valid; check GOALGRAPH_API_KEY")


def holding(scope: Scope) -> Callable[..., Awaitable[Caller]]:
    async def caller(
        request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Caller:
        if credentials is None:
            raise Unauthorised("a key is required; send it as 'Authorization: Bearer KEY'")
        found = await authenticate(await service_of(request), credentials.credentials)
        if scope not in found.scopes:
            raise Forbidden(f"this key lacks the scope {scope!r}")
        return found

    return caller


Serving = Annotated[Service, Depends(service_of)]
Reader = Annotated[Caller, Depends(holding("read"))]
Submitter = Annotated[Caller, Depends(holding("submit"))]
Approver = Annotated[Caller, Depends(holding("approve"))]
Admin = Annotated[Caller, Depends(holding("admin"))]
Worker = Annotated[Caller, Depends(holding("work"))]
