"""Blobs into and out of the API, a piece at a time, so that a large one is never whole in memory."""

import asyncio
import hashlib
from collections.abc import Mapping
from itertools import chain
from tempfile import SpooledTemporaryFile

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from goalgraph_orchestrator.api.bodies import read_chunks
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store.blobs import TenantBlobs
from goalgraph_orchestrator.store.shelf import CHUNK_BYTES
from goalgraph_shared.problems import InvalidInput

BYTES = "application/octet-stream"


async def receive_blob(request: Request, blobs: TenantBlobs, name: str, max_bytes: int) -> None:
    digest, size = hashlib.sha256(), 0
    with SpooledTemporaryFile(CHUNK_BYTES) as file:

        def keep(chunk: bytes) -> None:
            digest.update(chunk)
            try:
                file.write(chunk)
            except OSError as error:
                raise StoreUnavailable(f"cannot hold the upload in the temporary folder: {error.strerror}") from error

        async for chunk in read_chunks(request, max_bytes):
            size += len(chunk)
            if size <= CHUNK_BYTES:
                keep(chunk)
            else:
                await asyncio.to_thread(keep, chunk)
        if digest.hexdigest() != name:
            raise InvalidInput("the content does not have this SHA-256; it may have changed on the way")
        file.seek(0)
        await asyncio.to_thread(blobs.put_file, name, file)


async def send_blob(blobs: TenantBlobs, name: str, headers: Mapping[str, str] | None = None) -> Response:
    chunks = blobs.shelf.chunks(name)
    # Read ahead, so that a missing blob is still an error and a small one is a plain response.
    first, second = await asyncio.to_thread(lambda: (next(chunks, b""), next(chunks, b"")))
    if not second:
        return Response(first, media_type=BYTES, headers=headers)
    return StreamingResponse(chain((first, second), chunks), media_type=BYTES, headers=headers)
