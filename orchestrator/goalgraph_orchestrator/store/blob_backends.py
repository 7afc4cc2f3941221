"""Where blobs lie: what a folder and a bucket both offer, and the folder, as TENANT/AB/ABCDEF..."""

import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from goalgraph_orchestrator.errors import NotFound, StoreUnavailable

CHUNK_BYTES = 1 << 20
NAME_CHARS = 64
_ABANDONED_SECONDS = 86_400


class Blob(NamedTuple):
    name: str
    size: int
    used_at: float
    """When it was last written or renewed."""


class BlobSpace(Protocol):
    """Every method may raise `StoreUnavailable`."""

    def chunks(self, name: str) -> Iterator[bytes]:
        """Raises `NotFound`."""

    def write(self, contents: Mapping[str, IO[bytes]]) -> None:
        """Store each content under its name. SQL will refer to the blobs, so they are whole and durable on return."""

    def find(self, name: str) -> Blob | None: ...

    def renew(self, name: str) -> None: ...

    def remove(self, name: str) -> None: ...

    def listing(self) -> Iterator[Blob]:
        """`used_at` may be too early here; `find` has it right."""


class BlobBackend(Protocol):
    def of(self, tenant: str) -> BlobSpace: ...

    def tenants(self) -> list[str]:
        """The tenants that have blobs, whether or not they are in the settings."""


@dataclass(frozen=True)
class Folders:
    root: Path

    def of(self, tenant: str) -> "TenantFolder":
        return TenantFolder(self.root / tenant)

    def tenants(self) -> list[str]:
        return sorted(path.name for path in self.root.glob("*/") if path.name.isidentifier())


@dataclass(frozen=True)
class TenantFolder:
    folder: Path

    def chunks(self, name: str) -> Iterator[bytes]:
        with _reporting("read"):
            try:
                with open(self._path(name), "rb", buffering=0) as file:
                    while chunk := file.read(CHUNK_BYTES):
                        yield chunk
            except FileNotFoundError:
                raise NotFound("blob", name) from None

    def write(self, contents: Mapping[str, IO[bytes]]) -> None:
        with _reporting("store"):
            _write_durably({self._path(name): content for name, content in contents.items()})

    def find(self, name: str) -> Blob | None:
        with _reporting("look for"), suppress(FileNotFoundError):
            found = os.stat(self._path(name))
            return Blob(name, found.st_size, found.st_mtime)
        return None

    def renew(self, name: str) -> None:
        with _reporting("renew"):
            os.utime(self._path(name))

    def remove(self, name: str) -> None:
        with _reporting("remove"), suppress(FileNotFoundError):
            os.unlink(self._path(name))

    def listing(self) -> Iterator[Blob]:
        """The listing also clears away what a crash left half written."""
        for path in self.folder.glob("[0-9a-f][0-9a-f]/*"):
            with _reporting("list"), suppress(FileNotFoundError):
                found = path.stat()
                if len(path.name) == NAME_CHARS:
                    yield Blob(path.name, found.st_size, found.st_mtime)
                elif path.name.startswith(".") and time.time() - found.st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def _path(self, name: str) -> str:
        return f"{self.folder}/{name[:2]}/{name}"


@contextmanager
def _reporting(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailable(f"cannot {verb} a blob: {error.strerror}") from error


def _write_durably(contents: Mapping[str, IO[bytes]]) -> None:
    """Write each content beside its path and then rename it, so that a blob is either whole or absent."""
    folders = {os.path.dirname(path) for path in contents}
    for folder in folders:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    prefix = f".{secrets.token_hex(8)}"
    drafts = {path: f"{os.path.dirname(path)}/{prefix}-{number}" for number, path in enumerate(contents)}
    try:
        _write_and_sync({drafts[path]: content for path, content in contents.items()})
        for path in contents:
            os.replace(drafts[path], path)
            del drafts[path]
    finally:
        for draft in drafts.values():
            Path(draft).unlink(missing_ok=True)
    for folder in folders:
        _sync_folder(folder)


def _write_and_sync(contents: Mapping[str, IO[bytes]]) -> None:
    """All the files are written before any is synced, so that they share the disk's work."""
    with ExitStack() as exits:
        descriptors = []
        for path, content in contents.items():
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            exits.callback(os.close, descriptor)
            descriptors.append(descriptor)
            _copy(content, descriptor)
        for descriptor in descriptors:
            os.fsync(descriptor)


def _copy(content: IO[bytes], descriptor: int) -> None:
    while chunk := content.read(CHUNK_BYTES):
        while chunk:
            written = os.write(descriptor, chunk)
            chunk = chunk[written:]


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
