"""Uploading a goal's input files, and fetching those that it produced."""

import asyncio
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Request, Response

from goalgraph_orchestrator.api.access import Reader, Serving, Submitter
from goalgraph_orchestrator.api.bodies import documented, read_body, read_bytes
from goalgraph_orchestrator.api.lookup import GoalId
from goalgraph_orchestrator.coordinator.storage import Storage, load_changes, load_tree
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import reading
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.files import Hash
from goalgraph_shared.file_view import View
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.problems import InvalidInput

router = APIRouter(prefix="/v1", tags=["files"])

BYTES = "application/octet-stream"


class Hashes(Written):
    hashes: list[Hash]


def store_blob(storage: Storage, name: str, content: bytes) -> None:
    if content_hash(content) != name:
        raise InvalidInput("the content does not have this SHA-256; it may have changed on the way")
    storage.put(content)


@router.post("/blobs/missing", openapi_extra=documented(Hashes, required=True))
async def find_missing_blobs(request: Request, caller: Submitter, service: Serving) -> Hashes:
    """Which of these have to be uploaded."""
    asked, storage = await read_body(request, Hashes), service.blobs.of(caller.tenant)
    return Hashes(hashes=await asyncio.to_thread(lambda: [name for name in asked.hashes if storage.size(name) is None]))


@router.put("/blobs/{hash}", status_code=204, openapi_extra={"requestBody": {"content": {BYTES: {}}}})
async def upload_blob(request: Request, caller: Submitter, service: Serving, hash: Annotated[Hash, Path()]) -> None:
    """Store the body under its SHA-256."""
    content = await read_bytes(request, service.settings.limits.files_bytes)
    await asyncio.to_thread(store_blob, service.blobs.of(caller.tenant), hash, content)


@router.get("/goals/{id}/files/{path:path}", response_class=Response, responses={200: {"content": {BYTES: {}}}})
async def download_file(caller: Reader, service: Serving, goal_id: GoalId, path: str) -> Response:
    """A file as the goal left it."""

    def query(connection: Connection) -> bytes:
        goal, storage = reading.goal(connection, caller.tenant, goal_id), service.blobs.of(caller.tenant)
        entry = View(load_tree(storage, goal.tree), load_changes(storage, goal.changes), []).get(path)
        if entry is None:
            raise NotFound("file", path)
        return storage.get(entry.hash)

    # Always a download: a browser must never render what a model wrote.
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.rpartition('/')[2], safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(await service.read(query), media_type=BYTES, headers=headers)
