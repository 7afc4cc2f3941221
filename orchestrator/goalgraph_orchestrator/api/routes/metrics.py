"""Metrics for Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from goalgraph_orchestrator.api.access import Monitor, Serving

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=PlainTextResponse)
async def show_metrics(_: Monitor, service: Serving) -> PlainTextResponse:
    """They cover every tenant, so they take a `read` key of the default one."""
    text = await service.read(lambda connection: service.metrics.render(connection, service.database.now()))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4; charset=utf-8")
