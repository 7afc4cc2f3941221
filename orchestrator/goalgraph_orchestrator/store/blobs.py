"""Blobs by content hash, apart for each tenant.

A blob is stored before anything in SQL refers to it, so for a while it looks unused. Two rules keep it safe.
Whoever is told that a blob exists has at least half of the grace period to refer to it, because an older one is
renewed first. And only a blob that is older than the whole period is removed, under the lock that renewal takes.
"""

import io
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy import text

from goalgraph_orchestrator.store.blob_backends import Blob, BlobBackend, BlobSpace, Folders
from goalgraph_orchestrator.store.database import Database
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings

_LOCK = text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")
_LOCAL_LOCKS = [threading.Lock() for _ in range(64)]
_WRITERS = 8
_MAX_BLOBS_A_WRITE = 32
"""Each blob of a write holds a file open."""


class TenantBlobs:
    """One tenant's blobs. Every method blocks."""

    def __init__(self, space: BlobSpace, database: Database, grace_seconds: float) -> None:
        self.space = space
        self._database = database
        self._grace_seconds = grace_seconds

    def get(self, name: str) -> bytes:
        return b"".join(self.space.chunks(name))

    def chunks(self, name: str) -> Iterator[bytes]:
        return self.space.chunks(name)

    def put(self, content: bytes) -> str:
        name = content_hash(content)
        self.put_file(name, io.BytesIO(content))
        return name

    def put_file(self, name: str, content: IO[bytes]) -> None:
        """The caller has checked the hash."""
        self._put_missing({name: content})

    def put_many(self, contents: list[bytes]) -> list[str]:
        names = list(map(content_hash, contents))
        by_name = dict(zip(names, contents, strict=True))
        in_order = sorted(by_name)  # The blobs of one write then share few folders.
        size = min(_MAX_BLOBS_A_WRITE, len(in_order) // _WRITERS + 1)
        writes: list[dict[str, IO[bytes]]] = []
        for start in range(0, len(in_order), size):
            writes.append({name: io.BytesIO(by_name[name]) for name in in_order[start : start + size]})
        with ThreadPoolExecutor(_WRITERS) as pool:  # Storing mostly waits for a disk or a network.
            list(pool.map(self._put_missing, writes))
        return names

    def _put_missing(self, contents: dict[str, IO[bytes]]) -> None:
        missing = {name: content for name, content in contents.items() if self.size(name) is None}
        if missing:
            self.space.write(missing)

    def size(self, name: str) -> int | None:
        """Returns None if there is no such blob. One that exists is kept long enough for the caller to refer to it."""
        blob = self.space.find(name)
        if blob is not None and time.time() - blob.used_at > self._grace_seconds / 2:
            with self._lock(name):
                blob = self.space.find(name)  # It may have been removed while we waited for the lock.
                if blob is not None:
                    self.space.renew(name)
        if blob is None:
            return None
        return blob.size

    def remove_if_unused_since(self, name: str, moment: float) -> Blob | None:
        with self._lock(name):
            blob = self.space.find(name)
            if blob is None or blob.used_at >= moment:
                return None
            self.space.remove(name)
            return blob

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        if self._database.is_sqlite:  # SQLite has only one `serve`, so a lock in this process is enough.
            with _LOCAL_LOCKS[hash(name) % len(_LOCAL_LOCKS)]:
                yield
        else:
            with self._database.write() as connection:
                connection.execute(_LOCK, {"name": name})
                yield


class BlobStore:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._backend = open_backend(settings)
        self._database = database
        self.folder = self._backend.root if isinstance(self._backend, Folders) else None
        self._grace_seconds = settings.retention.blob_grace_seconds
        self._tenants: dict[str, TenantBlobs] = {}

    def of(self, tenant: str) -> TenantBlobs:
        if tenant not in self._tenants:
            self._tenants[tenant] = TenantBlobs(self._backend.of(tenant), self._database, self._grace_seconds)
        return self._tenants[tenant]

    def tenants(self) -> list[str]:
        return self._backend.tenants()


def open_backend(settings: Settings) -> BlobBackend:
    """This checks the setting, and connects to nothing yet."""
    url = (settings.blob_url or str(settings.home / "blobs")).removeprefix("file://")
    if "://" not in url:
        return Folders(Path(url).expanduser())
    if not url.startswith("s3://"):
        raise InvalidInput("GOALGRAPH_BLOB_URL must be a folder, or look like s3://BUCKET/PREFIX")
    try:
        from goalgraph_orchestrator.store.blob_bucket import Bucket
    except ImportError:
        raise InvalidInput("blobs on S3 need an extra; install it with `pip install 'goalgraph[s3]'`") from None
    return Bucket(url)
