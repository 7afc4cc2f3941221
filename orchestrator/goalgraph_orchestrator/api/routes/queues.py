"""Each role's backlog and pool."""

from fastapi import APIRouter, Request

from goalgraph_orchestrator.api.access import Caller, Operator, Reader, Serving
from goalgraph_orchestrator.api.bodies import documented, read_body
from goalgraph_orchestrator.api.pool_board import board_of
from goalgraph_orchestrator.coordinator.capacity import claimable
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import backlog, workers
from goalgraph_shared.contracts.queues import PoolOrders, PoolReport, Queues, QueueView, Scale
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.settings import Tenant

router = APIRouter(tags=["queues"])


@router.get("/v1/queues")
async def list_queues(request: Request, caller: Reader, service: Serving) -> Queues:
    """Every role, also one with no worker. Only an operator sees other tenants' tasks counted."""
    return Queues(items=await _queues(request, caller, service), flower_url=service.settings.flower_url)


@router.post("/v1/queues/{role}/scale", openapi_extra=documented(Scale, required=True))
async def scale_pool(request: Request, caller: Operator, service: Serving, role: str) -> QueueView:
    """Set how many processes `up` runs for a role. Those that stop finish their tasks first."""
    if role not in (roles := _roles(caller, service)):
        raise InvalidInput(unknown("role", role, roles))
    await board_of(request.app).scale(role, (await read_body(request, Scale)).processes)
    return next(each for each in await _queues(request, caller, service) if each.role == role)


@router.post("/worker/pools", include_in_schema=False)
async def report_pools(request: Request, caller: Operator, service: Serving) -> PoolOrders:
    """A long poll by `up`."""
    board, report = board_of(request.app), await read_body(request, PoolReport)
    await board.take_report(report)
    queues = await _queues(request, caller, service) if any(each.autoscaled for each in report.pools.values()) else []
    since = service.database.now() - service.settings.lease_seconds
    live = await service.read(lambda connection: workers.live_workers(connection, since))
    busy = [worker.name for worker in live if worker.tokens]
    return PoolOrders(version=board.version, processes=board.orders, queues=queues, busy_workers=busy)


def _roles(caller: Caller, service: Service) -> list[str]:
    allowed = None if caller.is_operator else service.settings.tenants.get(caller.tenant, Tenant()).roles
    return [role for role in service.settings.roles if allowed is None or role in allowed]


async def _queues(request: Request, caller: Caller, service: Service) -> list[QueueView]:
    settings, now = service.settings, service.database.now()
    totals, live = await service.read(
        lambda connection: (backlog.totals(connection), workers.live_workers(connection, now - settings.lease_seconds))
    )
    if not caller.is_operator:
        totals = [each for each in totals if each.tenant == caller.tenant]
    could_start, pools = claimable(settings, totals), board_of(request.app).pools

    def view(role: str) -> QueueView:
        shares = [each for each in totals if each.role == role]
        slots = [worker.slots for worker in live if role in worker.roles]
        since = min((each.ready_since for each in shares if each.ready and each.ready_since), default=now)
        pool = pools.get(role)
        return QueueView(
            role=role,
            ready=sum(each.ready for each in shares),
            claimable=could_start[role],
            running=sum(each.running for each in shares),
            oldest_wait_seconds=round(max(0.0, now - since), 3),
            workers=len(slots),
            slots=sum(slots),
            processes=pool.processes if pool else None,
            scalable=pool is not None,
            autoscaled=pool is not None and pool.autoscaled,
        )

    return [view(role) for role in _roles(caller, service)]
