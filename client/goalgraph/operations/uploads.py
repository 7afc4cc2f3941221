"""Sending a goal's input files: only what the service lacks, and small files together."""

import hashlib
import json
import logging
import os
import tarfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goalgraph.operations.calls import Call, Operation, blocking, fetch, path_of, send
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.jsondata import content_hash, encode
from goalgraph_shared.problems import InvalidInput

if TYPE_CHECKING:
    from goalgraph.operations.folder_scan import LocalFile

Files = str | os.PathLike[str] | Mapping[str, str | bytes]

_HASHES_A_CALL = 10_000
_BATCH_BYTES = 8_000_000
_PIECE_BYTES = 1_000_000
_HASHED_BYTES = 65_536
_BATCH_FILES = 1_000
_TIMEOUT_SECONDS = 600.0

log = logging.getLogger("goalgraph")


def upload(files: Files) -> Operation[dict[str, Any]]:
    """Send what the service does not have yet, and return the `files` of a submission."""
    sources: Mapping[str, LocalFile | bytes]
    if isinstance(files, Mapping):
        sources = {path: _as_bytes(content) for path, content in files.items()}
    else:
        limits = yield from fetch(Limits, "GET", path_of("limits"))
        sources = yield from blocking(partial(_scan, Path(files), limits))
    entries = yield from blocking(lambda: {path: _entry(source) for path, source in sources.items()})
    paths = {entry["hash"]: path for path, entry in entries.items()}
    # The service keeps neighbouring hashes together, and so stores them faster in order.
    hashes = sorted(paths)
    for start in range(0, len(hashes), _HASHES_A_CALL):
        missing = yield from _missing(hashes[start : start + _HASHES_A_CALL])
        sizes = {name: entries[paths[name]]["size"] for name in missing}
        for batch in _batches(sizes):
            blobs = {name: sources[paths[name]] for name in batch}
            call = yield from blocking(partial(_upload_call, blobs))
            yield from send(call)
    return entries


def _as_bytes(content: str | bytes) -> bytes:
    if isinstance(content, str):
        return content.encode()
    return content


def _missing(hashes: list[str]) -> Operation[list[str]]:
    reply = yield from send(Call("POST", path_of("blobs", "missing"), encode({"hashes": hashes})))
    return list(json.loads(reply)["hashes"])


def _scan(root: Path, limits: Limits) -> "dict[str, LocalFile]":
    from goalgraph.operations.folder_scan import FolderScan

    scan = FolderScan(root, limits)
    for line in scan.describe_skipped():
        log.warning("%s", line)
    return dict(sorted(scan.files.items()))


def _entry(source: "LocalFile | bytes") -> dict[str, Any]:
    if isinstance(source, bytes):
        return {"hash": content_hash(source), "size": len(source)}
    digest = hashlib.sha256()
    size = 0
    with source.open() as file:
        # `hashlib.file_digest` clears a large buffer for each file, which is slow for many small ones.
        while piece := file.read(_HASHED_BYTES):
            digest.update(piece)
            size += len(piece)
    entry = {"hash": digest.hexdigest(), "size": size}
    if source.executable:
        entry["executable"] = True
    return entry


def _batches(sizes: dict[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for name, size in sizes.items():
        is_full = total + size > _BATCH_BYTES or len(batch) == _BATCH_FILES
        if batch and is_full:
            yield batch
            batch = []
            total = 0
        batch.append(name)
        total += size
    if batch:
        yield batch


def _upload_call(sources: "dict[str, LocalFile | bytes]") -> Call:
    """A file that goes alone may be large, so it is streamed. Several go as one tar archive."""
    if len(sources) == 1:
        name, source = sources.popitem()
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(_size(source))}
        pieces = partial(_pieces, name, source)
        return Call("PUT", path_of("blobs", name), pieces, headers=headers, timeout_seconds=_TIMEOUT_SECONDS)
    parts: list[bytes] = []
    for name, source in sources.items():
        member = tarfile.TarInfo(name)
        member.size = _size(source)
        padding = bytes(-member.size % tarfile.BLOCKSIZE)
        parts += [member.tobuf(tarfile.USTAR_FORMAT), *_pieces(name, source), padding]
    end_of_archive = bytes(2 * tarfile.BLOCKSIZE)
    body = b"".join([*parts, end_of_archive])
    headers = {"Content-Type": "application/x-tar"}
    return Call("POST", path_of("blobs"), body, headers=headers, timeout_seconds=_TIMEOUT_SECONDS)


def _size(source: "LocalFile | bytes") -> int:
    if isinstance(source, bytes):
        return len(source)
    return source.size


def _pieces(name: str, source: "LocalFile | bytes") -> Iterator[bytes]:
    if isinstance(source, bytes):
        yield source
        return
    digest = hashlib.sha256()
    left = source.size
    with source.open() as file:
        while left and (piece := file.read(min(_PIECE_BYTES, left))):
            digest.update(piece)
            left -= len(piece)
            yield piece
        if left or digest.hexdigest() != name:
            raise InvalidInput(f"{source.location} changed while it was being sent; submit again when it is saved")
