"""Blobs on a worker: fetched when first read, and cached on its own disk."""

import hashlib
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from cachetools import LRUCache

from goalgraph_shared.contracts.files import CHANGES, TREE, Changes, Read, Tree
from goalgraph_shared.contracts.protocol import Cited
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.process.home import write_private
from goalgraph_workers.runtime.api import Api, Refused

_MAX_CACHE_BYTES = 4_000_000_000
# Tiny blobs would otherwise use up the disk's inodes first. This is twice the files of the largest goal.
_MAX_CACHED_BLOBS = 200_000
_MAX_CACHED_TREES = 8


class BlobCache:
    """The cache that a process's attempts share. Blobs are named by their content, so a hit is always right.

    Blobs lie in two folders, the current generation and the previous one, so there is no index to grow. A blob that
    is read moves to the current generation. When that fills half of the cache, the previous one is deleted.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._generation_lock = threading.Lock()
        self._generation = 1
        self._generation_bytes = 0
        self._generation_blobs = 0
        self._trees_lock = threading.Lock()
        self._trees: LRUCache[str, Tree] = LRUCache(_MAX_CACHED_TREES)

    def get(self, name: str) -> bytes | None:
        generation = self._generation
        with suppress(FileNotFoundError):
            return (self._folder_of(generation) / name).read_bytes()
        try:
            content = (self._folder_of(generation - 1) / name).read_bytes()
        except FileNotFoundError:
            return None
        self.put(name, content)
        return content

    def put(self, name: str, content: bytes) -> bool:
        """Store a blob, or return False if it cannot be written, as on a full disk."""
        with self._generation_lock:
            if self._is_generation_full():
                self._start_generation()
            self._generation_bytes += len(content)
            self._generation_blobs += 1
        folder = self._folder_of(self._generation)
        try:
            folder.mkdir(exist_ok=True)
            write_private(folder / name, content)
        except OSError:
            return False
        return True

    def tree(self, name: str, fetch: Callable[[str], bytes]) -> Tree:
        """The lock is held while a tree is parsed, so that attempts that start together parse it only once."""
        with self._trees_lock:
            if name not in self._trees:
                self._trees[name] = TREE.validate_json(fetch(name))
            return self._trees[name]

    def _folder_of(self, generation: int) -> Path:
        return self.folder / str(generation)

    def _is_generation_full(self) -> bool:
        return self._generation_bytes >= _MAX_CACHE_BYTES / 2 or self._generation_blobs >= _MAX_CACHED_BLOBS / 2

    def _start_generation(self) -> None:
        shutil.rmtree(self._folder_of(self._generation - 1), ignore_errors=True)
        self._generation += 1
        self._generation_bytes = 0
        self._generation_blobs = 0


class Blobs:
    """One attempt's access to blobs. These methods block, so async code calls them in a thread."""

    def __init__(self, cache: BlobCache, api: Api, token: str, is_live: Callable[[], bool]) -> None:
        self.cache = cache
        self._api = api
        self._token = token
        self._is_live = is_live
        self._uncached: dict[str, bytes] = {}
        """Uploads that the cache could not take. The coordinator serves them only once a recorded step names them."""

    def get(self, name: str, path: str | None = None) -> bytes:
        """Read a blob. `path` says which of the task's files it is, so that the coordinator can check the access."""
        content = self._uncached.get(name) or self.cache.get(name)
        if content is None:
            content = self._download(name, path)
            self.cache.put(name, content)
        return content

    def put(self, content: bytes) -> str:
        name = content_hash(content)
        self.send("PUT", f"/worker/blobs/{name}", content)
        if not self.cache.put(name, content):
            self._uncached[name] = content
        return name

    def tree(self, name: str | None) -> Tree:
        if not name:
            return {}
        return self.cache.tree(name, self.get)

    def changes(self, name: str | None) -> Changes:
        if not name:
            return {}
        return CHANGES.validate_json(self.get(name))

    def read_before(self, sources: list[str]) -> list[Read]:
        """Return what the tasks before this one have read of these sources, and their searches."""
        question = Cited(sources=sources).model_dump_json().encode()
        reply = self.send("POST", "/worker/evidence", question)
        return Cited.model_validate_json(reply).reads

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        return self._api.send(method, path, body, token=self._token, is_wanted=self._is_live)

    def _download(self, name: str, path: str | None) -> bytes:
        route = f"/worker/blobs/{name}"
        if path:
            route += "?" + urlencode({"path": path})
        content = self.send("GET", route)
        if hashlib.sha256(content).hexdigest() != name:
            raise Refused(f"the blob {name} is damaged in the store")
        return content
