"""Blobs on a worker: fetched when first read, and cached on its own disk."""

import hashlib
import shutil
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from goalgraph_shared.contracts.files import CHANGES, TREE, Changes, Read, Tree
from goalgraph_shared.contracts.protocol import Cited
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.process.home import write_private
from goalgraph_workers.runtime.api import Api, Refused

_MAX_CACHE_BYTES = 4_000_000_000
# Tiny blobs would otherwise use up the disk's inodes first. This is twice the files of the largest goal.
_MAX_CACHED_BLOBS = 200_000
_MAX_MANIFESTS = 8


class BlobCache:
    """Shared by a process's attempts. Blobs are named by content, so a hit is always right.

    It has no index to grow. When half of its room is used, what was not read since the last such time goes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._young, self._young_bytes, self._young_count = 1, 0, 0
        self._parsing = threading.Lock()
        self._trees: OrderedDict[str, Tree] = OrderedDict()

    def get(self, name: str) -> bytes | None:
        for generation in (young := self._young, young - 1):
            with suppress(FileNotFoundError):
                content = (self.folder / str(generation) / name).read_bytes()
                if generation != young:
                    self.put(name, content)
                return content
        return None

    def put(self, name: str, content: bytes) -> bool:
        """False on a full disk."""
        with self._lock:
            if 2 * self._young_bytes >= _MAX_CACHE_BYTES or 2 * self._young_count >= _MAX_CACHED_BLOBS:
                shutil.rmtree(self.folder / str(self._young - 1), ignore_errors=True)
                self._young, self._young_bytes, self._young_count = self._young + 1, 0, 0
            self._young_bytes, self._young_count = self._young_bytes + len(content), self._young_count + 1
        with suppress(OSError):
            (folder := self.folder / str(self._young)).mkdir(exist_ok=True)
            write_private(folder / name, content)
            return True
        return False

    def tree(self, name: str, fetch: Callable[[str], bytes]) -> Tree:
        with self._parsing:
            if name not in self._trees:
                self._trees[name] = TREE.validate_json(fetch(name))
                if len(self._trees) > _MAX_MANIFESTS:
                    self._trees.popitem(last=False)
            self._trees.move_to_end(name)
            return self._trees[name]


class Blobs:
    """One attempt's access. These methods block, so async code calls them in a thread."""

    def __init__(self, cache: BlobCache, api: Api, token: str, is_live: Callable[[], bool]) -> None:
        self.cache, self._api, self._token, self._is_live = cache, api, token, is_live
        self._uncached: dict[str, bytes] = {}
        """Its own uploads, which the coordinator gives back only once a step that names them is recorded."""

    def get(self, name: str, path: str | None = None) -> bytes:
        """`path` says which of the task's files the blob is, so that the coordinator can check it."""
        content = self._uncached.get(name) or self.cache.get(name)
        if content is None:
            query = f"?{urlencode({'path': path})}" if path else ""
            content = self.send("GET", f"/worker/blobs/{name}{query}")
            if hashlib.sha256(content).hexdigest() != name:
                raise Refused(f"the blob {name} is damaged in the store")
            self.cache.put(name, content)
        return content

    def put(self, content: bytes) -> str:
        name = content_hash(content)
        self.send("PUT", f"/worker/blobs/{name}", content)
        if not self.cache.put(name, content):
            self._uncached[name] = content
        return name

    def tree(self, name: str | None) -> Tree:
        return self.cache.tree(name, self.get) if name else {}

    def changes(self, name: str | None) -> Changes:
        return CHANGES.validate_json(self.get(name)) if name else {}

    def read_before(self, sources: list[str]) -> list[Read]:
        """What the tasks before this one have read of these sources, and their searches."""
        reply = self.send("POST", "/worker/evidence", Cited(sources=sources).model_dump_json().encode())
        return Cited.model_validate_json(reply).reads

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        return self._api.send(method, path, body, token=self._token, is_wanted=self._is_live)
