"""The hold that follows a restore from a backup."""

import asyncio

import structlog
from fastapi import APIRouter

from goalgraph_orchestrator.api.access import Operator, Reader, Serving
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import holds
from goalgraph_orchestrator.views import moment
from goalgraph_shared.contracts.operations import HoldView

log = structlog.get_logger()

router = APIRouter(prefix="/v1/hold", tags=["hold"])


@router.get("")
async def get_hold(_: Reader, service: Serving) -> HoldView:
    return await _show(service)


@router.post("/end")
async def end_hold(caller: Operator, service: Serving) -> HoldView:
    """Goals that are submitted from now on run as usual. Earlier ones go on asking, and schedules stay paused."""
    await asyncio.to_thread(holds.end, service.database)
    await asyncio.to_thread(service.sweeper.refresh_hold)
    log.info("the hold was ended", by=caller.name)
    return await _show(service)


async def _show(service: Service) -> HoldView:
    hold = await service.read(holds.latest)
    if hold is None:
        return HoldView()
    is_active = hold.ended_at is None
    return HoldView(is_active=is_active, restored_at=moment(hold.restored_at), ended_at=moment(hold.ended_at))
