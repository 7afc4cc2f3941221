"""Each role's backlog and pool."""

from fastapi import APIRouter, Request

from goalgraph_orchestrator.api.access import Caller, Operator, Reader, Serving
from goalgraph_orchestrator.api.bodies import documented, read_body
from goalgraph_orchestrator.coordinator.pools import queue_views
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import workers
from goalgraph_shared.contracts.operations import PoolOrders, PoolReport, Queues, QueueView, Scale
from goalgraph_shared.problems import InvalidInput, unknown

router = APIRouter(tags=["queues"])


@router.get("/v1/queues")
async def list_queues(caller: Reader, service: Serving) -> Queues:
    """Every role is listed, also one with no worker. Only an operator sees other tenants' tasks counted."""
    items = await _queues(caller, service)
    settings = service.settings
    return Queues(items=items, flower_url=settings.flower_url, drain_seconds=settings.drain_seconds)


@router.post("/v1/queues/{role}/scale", openapi_extra=documented(Scale, required=True))
async def scale_pool(request: Request, caller: Operator, service: Serving, role: str) -> QueueView:
    """Set how many processes `up` runs for a role. Those that stop finish their tasks first."""
    if role not in service.settings.roles:
        raise InvalidInput(unknown("role", role, service.settings.roles))
    asked = await read_body(request, Scale)
    await service.pools.scale(role, asked.processes)
    return next(each for each in await _queues(caller, service) if each.role == role)


@router.post("/worker/pools", include_in_schema=False)
async def report_pools(request: Request, caller: Operator, service: Serving) -> PoolOrders:
    """`up` reports its pools, and waits here for orders."""
    board = service.pools
    report = await read_body(request, PoolReport)
    await board.take_report(report)
    queues = []
    if any(each.autoscaled for each in report.pools.values()):
        queues = await _queues(caller, service)
    since = service.database.now() - service.settings.lease_seconds
    live = await service.read(lambda connection: workers.live_workers(connection, since))
    busy = [worker.name for worker in live if worker.tokens]
    return PoolOrders(version=board.version, processes=board.orders, queues=queues, busy_workers=busy)


async def _queues(caller: Caller, service: Service) -> list[QueueView]:
    return await queue_views(service, service.pools.pools, caller.only_tenant)
