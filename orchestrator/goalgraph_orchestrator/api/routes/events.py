"""A goal's events, as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.responses import StreamingResponse

from goalgraph_orchestrator.api.access import Caller, Reader, Serving, Unauthorised, recheck
from goalgraph_orchestrator.api.lookup import GoalId
from goalgraph_orchestrator.api.views import event_view
from goalgraph_orchestrator.errors import NotFound, StoreUnavailable
from goalgraph_orchestrator.records import EventRecord
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import reading
from goalgraph_orchestrator.store.database import Connection

router = APIRouter(prefix="/v1/goals", tags=["goals"])

_PAGE = 1_000
_KEEP_ALIVE_SECONDS = 15.0
_GATHER_SECONDS = 0.03


@router.get("/{id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def stream_events(
    caller: Reader,
    service: Serving,
    goal_id: GoalId,
    last_event_id: Annotated[int | None, Header(ge=0, le=10**15)] = None,
    after: Annotated[int, Query(ge=0, le=10**15, description="For clients that cannot send Last-Event-ID")] = 0,
    follow: Annotated[bool, Query(description="False ends the stream after the events so far")] = True,
) -> StreamingResponse:
    """Events are numbered from 1 without gaps. The stream ends when the goal has ended."""
    await service.read(lambda connection: reading.goal(connection, caller.tenant, goal_id))
    stream = _stream(service, caller, goal_id, after if last_event_id is None else last_event_id, follow)
    return StreamingResponse(
        stream, media_type="text/event-stream", headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    )


async def _stream(service: Service, caller: Caller, goal_id: str, after: int, follow: bool) -> AsyncIterator[str]:
    """Each reader pages through SQL at its own pace, so a slow one holds nothing up."""

    def query(connection: Connection) -> tuple[bool, list[EventRecord]]:
        has_ended = reading.goal(connection, caller.tenant, goal_id).ended_at is not None
        return has_ended, reading.events(connection, goal_id, after, _PAGE)

    with service.watchers.watch(goal_id, every_change=True) as changed:
        while not service.watchers.is_closing:
            changed.clear()
            try:
                await recheck(service, caller.key_hash)  # A stream must not outlive its key.
                has_ended, events = await service.read(query)
            except (NotFound, StoreUnavailable, Unauthorised):
                return  # The client reconnects, and gets a proper error if this lasts.
            if events:
                after = events[-1].id
                yield "".join(f"id: {each.id}\ndata: {event_view(each).model_dump_json()}\n\n" for each in events)
            if len(events) == _PAGE:
                continue
            if has_ended or not follow:
                return
            try:
                await asyncio.wait_for(changed.wait(), _KEEP_ALIVE_SECONDS)
                await asyncio.sleep(_GATHER_SECONDS)
            except TimeoutError:
                yield ": still here\n\n"
