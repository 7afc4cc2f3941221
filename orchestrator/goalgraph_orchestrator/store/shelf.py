"""Where one tenant's blobs lie: what a folder and a bucket both offer."""

from collections.abc import Iterator
from typing import IO, NamedTuple, Protocol

CHUNK_BYTES = 1 << 20


class Blob(NamedTuple):
    name: str
    size: int
    used_at: float
    """When it was last written or renewed."""


class Shelf(Protocol):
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


class Shelves(Protocol):
    def of(self, tenant: str) -> Shelf: ...

    def tenants(self) -> list[str]:
        """Those that have blobs, in the settings or not."""
