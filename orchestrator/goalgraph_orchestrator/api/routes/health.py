"""Whether the service is alive, and whether it is ready. Neither needs a key."""

from fastapi import APIRouter, Request

from goalgraph_orchestrator.api.access import Serving
from goalgraph_orchestrator.api.pool_board import board_of
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store import workers

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def is_ready(request: Request, service: Serving) -> dict[str, str]:
    """The database and the broker answer. Under `up`, every pool that is not scaled to zero has a worker too."""
    # Workers of an earlier run may have been seen within a lease, but they are gone.
    since = max(request.app.state.started_at, service.database.now() - service.settings.lease_seconds)
    live = await service.read(lambda connection: workers.live_workers(connection, since))
    if not service.tickets.is_connected:
        raise StoreUnavailable("the broker cannot be reached")
    emptied = {role for role, pool in board_of(request.app).pools.items() if not pool.processes}
    if missing := set(request.app.state.expected_roles) - emptied - {role for worker in live for role in worker.roles}:
        raise StoreUnavailable(f"{len(missing)} of the pools have no worker yet")
    return {"status": "ready"}
