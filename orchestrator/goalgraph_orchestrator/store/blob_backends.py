"""Where blobs lie: what a folder and a bucket both offer, and the folder, as TENANT/AB/ABCDEF..."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from goalgraph_orchestrator.errors import NotFound, StoreUnavailable

CHUNK_BYTES = 1 << 20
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

    def write(self, name: str, content: IO[bytes]) -> None:
        """SQL will refer to the blob, so it is whole and durable on return."""

    def find(self, name: str) -> Blob | None: ...

    def renew(self, name: str) -> None: ...

    def remove(self, name: str) -> None: ...

    def listing(self) -> Iterator[Blob]:
        """`used_at` may be too early here; `find` has it right."""


class BlobBackend(Protocol):
    def of(self, tenant: str) -> BlobSpace: ...

    def tenants(self) -> list[str]:
        """Those that have blobs, in the settings or not."""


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
                with self._path(name).open("rb", buffering=0) as file:
                    while chunk := file.read(CHUNK_BYTES):
                        yield chunk
            except FileNotFoundError:
                raise NotFound("blob", name) from None

    def write(self, name: str, content: IO[bytes]) -> None:
        with _reporting("store"):
            _write_durably(self._path(name), content)

    def find(self, name: str) -> Blob | None:
        with _reporting("look for"), suppress(FileNotFoundError):
            found = self._path(name).stat()
            return Blob(name, found.st_size, found.st_mtime)
        return None

    def renew(self, name: str) -> None:
        with _reporting("renew"):
            os.utime(self._path(name))

    def remove(self, name: str) -> None:
        with _reporting("remove"):
            self._path(name).unlink(missing_ok=True)

    def listing(self) -> Iterator[Blob]:
        """Also clears away what a crash left half written."""
        for path in self.folder.glob("[0-9a-f][0-9a-f]/*"):
            with _reporting("list"), suppress(FileNotFoundError):
                found = path.stat()
                if len(path.name) == 64:
                    yield Blob(path.name, found.st_size, found.st_mtime)
                elif path.name.startswith(".") and time.time() - found.st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def _path(self, name: str) -> Path:
        return self.folder / name[:2] / name


@contextmanager
def _reporting(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailable(f"cannot {verb} a blob: {error.strerror}") from error


def _write_durably(path: Path, content: IO[bytes]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
