"""The notes that a tenant's goals keep."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request

from goalgraph_orchestrator.api.access import Reader, Serving, Submitter, Worker
from goalgraph_orchestrator.api.bodies import read_body
from goalgraph_orchestrator.api.parameters import Limit, page
from goalgraph_orchestrator.coordinator.commands import SystemChange
from goalgraph_orchestrator.engine.memory import use_memory
from goalgraph_orchestrator.engine.records import goal_of
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import notes
from goalgraph_shared.contracts.library import Note, NoteCall
from goalgraph_shared.contracts.submission import Label
from goalgraph_shared.contracts.views import Page

router = APIRouter(tags=["memory"])

_MAX_FOUND_BY_TOOL = 8


@router.get("/v1/notes")
async def list_notes(
    caller: Reader,
    service: Serving,
    prefix: Annotated[Label, Query()] = "",
    query: Annotated[str | None, Query(max_length=2_000)] = None,
    cursor: Annotated[Label, Query()] = "",
    limit: Limit = 100,
) -> Page[Note]:
    """The notes are sorted by key. With `query`, there is one page of the best matches."""
    if query is not None:
        best = await service.read(lambda connection: notes.search(connection, caller.tenant, [prefix], query, limit))
        return Page(items=best)
    found = await service.read(lambda connection: notes.listing(connection, caller.tenant, prefix, cursor, limit + 1))
    return page(found, limit, lambda note: note, lambda note: note.key)


@router.delete("/v1/notes/{key:path}", status_code=204)
async def delete_note(caller: Submitter, service: Serving, key: Annotated[Label, Path()]) -> None:
    if not await asyncio.to_thread(notes.remove, service.database, caller.tenant, key):
        raise NotFound("note", key)


@router.post("/worker/notes", include_in_schema=False)
async def use_notes(
    request: Request, _: Worker, service: Serving, token: Annotated[Label, Header(alias="Attempt-Token")]
) -> list[Note]:
    call = await read_body(request, NoteCall)
    change = SystemChange(goal_of(token), partial(use_memory, token=token, call=call))
    tenant, prefixes, own_note = await service.commits.run(change)
    if call.tool == "search_notes":
        return await service.read(
            partial(notes.search, tenant=tenant, prefixes=prefixes, query=call.text, limit=_MAX_FOUND_BY_TOOL)
        )
    note = own_note or await service.read(lambda connection: notes.get(connection, tenant, str(call.key)))
    if note is None:
        return []
    return [note]
