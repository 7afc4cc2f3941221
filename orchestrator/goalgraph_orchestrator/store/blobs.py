"""Blobs by content hash, apart for each tenant."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from goalgraph_orchestrator.errors import NotFound, StoreUnavailable
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.settings import Settings


@dataclass(frozen=True)
class FolderStorage:
    folder: Path

    def get(self, name: str) -> bytes:
        try:
            return self._path(name).read_bytes()
        except FileNotFoundError:
            raise NotFound("blob", name) from None
        except OSError as error:
            raise StoreUnavailable(f"cannot read a blob: {error.strerror}") from error

    def put(self, content: bytes) -> str:
        name = content_hash(content)
        if self.size(name) is None:
            try:
                _write_durably(self._path(name), content)
            except OSError as error:
                raise StoreUnavailable(f"cannot store a blob: {error.strerror}") from error
        return name

    def size(self, name: str) -> int | None:
        try:
            return self._path(name).stat().st_size
        except OSError:
            return None

    def _path(self, name: str) -> Path:
        return self.folder / name[:2] / name


class BlobStore:
    def __init__(self, settings: Settings) -> None:
        self.folder = Path(settings.blob_url or settings.home / "blobs")

    def of(self, tenant: str) -> FolderStorage:
        return FolderStorage(self.folder / tenant)


def _write_durably(path: Path, content: bytes) -> None:
    """SQL will refer to this blob, so it must be whole and on disk first."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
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
