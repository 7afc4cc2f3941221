"""The workers' batches, served ahead of the framework, whose routing costs as much as the commit."""

from fastapi import FastAPI, HTTPException, Request
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from goalgraph_orchestrator.api.access import Caller, Unauthorised, authenticate
from goalgraph_orchestrator.api.problems import as_problem
from goalgraph_orchestrator.api.routes.work import carry_out
from goalgraph_orchestrator.errors import Forbidden, StoreUnavailable
from goalgraph_shared.problems import InvalidInput


class Shortcut:
    """Calls the same route. A request whose key is not plainly good goes the long way, and is refused there."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_batch = scope.get("path") == "/worker/batch" and scope.get("method") == "POST"
        request = Request({**scope, "app": self._app}, receive) if is_batch else None
        if request is None or (caller := await self._worker(request)) is None:
            await self._app(scope, receive, send)
            return
        try:
            response = await carry_out(request, caller, self._app.state.service)
        except ClientDisconnect:
            return
        except (Forbidden, HTTPException, InvalidInput, StoreUnavailable) as error:
            response = await as_problem(request, error)
        await response(scope, receive, send)

    async def _worker(self, request: Request) -> Caller | None:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        try:
            caller = await authenticate(self._app.state.service, key)
        except (Unauthorised, StoreUnavailable):
            return None
        return caller if scheme == "Bearer" and "work" in caller.scopes else None
