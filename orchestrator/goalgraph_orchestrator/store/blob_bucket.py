"""Blobs in an S3-compatible bucket, as PREFIX/TENANT/ABCDEF... This module needs the extra `s3`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import structlog
from obstore.exceptions import BaseError
from obstore.store import S3Store

from goalgraph_orchestrator.errors import NotFound, StoreUnavailable
from goalgraph_orchestrator.store.blob_backends import CHUNK_BYTES, NAME_CHARS, Blob
from goalgraph_shared.problems import InvalidInput, unknown

log = structlog.get_logger()

_OPTIONS = ("endpoint", "region")
_RENEWAL = ".used"
"""An object's date cannot be changed without copying it, so an empty one beside it carries the date."""


class Bucket:
    def __init__(self, url: str) -> None:
        """`s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME]`. What is left out comes from `AWS_*`."""
        address = urlsplit(url)
        options: dict[str, Any] = dict(parse_qsl(address.query))
        for name in options:
            if name not in _OPTIONS:
                raise InvalidInput(f"GOALGRAPH_BLOB_URL: {unknown('option', name, _OPTIONS)}")
        if not address.hostname or _has_port_or_cut_secret(address):
            raise InvalidInput(
                "GOALGRAPH_BLOB_URL must look like s3://BUCKET/PREFIX?endpoint=URL; in a secret, write / as %2F"
            )
        if address.username:
            options |= {
                "access_key_id": unquote(address.username),
                "secret_access_key": unquote(address.password or ""),
            }
        self._open = partial(
            S3Store,
            address.hostname,
            # A download goes at its reader's pace, so it gets far longer than the default.
            client_options={"allow_http": True, "timeout": timedelta(hours=1), "read_timeout": timedelta(seconds=30)},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            **options,
        )
        self._prefix = address.path.strip("/")

    def of(self, tenant: str) -> "TenantBucket":
        with _reporting("open the bucket for"):
            return TenantBucket(self._open(prefix=f"{self._prefix}/{tenant}".lstrip("/")))

    def tenants(self) -> list[str]:
        with _reporting("list"):
            folders = self._open(prefix=self._prefix or None).list_with_delimiter()["common_prefixes"]
        names = (folder.rpartition("/")[2] for folder in folders)
        return sorted(name for name in names if name.isidentifier())


@dataclass(frozen=True)
class TenantBucket:
    store: S3Store

    def chunks(self, name: str) -> Iterator[bytes]:
        with _reporting("read"):
            try:
                yield from map(bytes, self.store.get(name).stream(CHUNK_BYTES))
            except FileNotFoundError:
                raise NotFound("blob", name) from None

    def write(self, contents: Mapping[str, IO[bytes]]) -> None:
        with _reporting("store"):
            for name, content in contents.items():
                self.store.put(name, content, max_concurrency=4)

    def find(self, name: str) -> Blob | None:
        blob = self._head(name)
        if blob is None:
            return None
        renewal = self._head(name + _RENEWAL)
        if renewal is None:
            return blob
        return blob._replace(used_at=max(blob.used_at, renewal.used_at))

    def renew(self, name: str) -> None:
        with _reporting("renew"):
            self.store.put(name + _RENEWAL, b"")

    def remove(self, name: str) -> None:
        with _reporting("remove"), suppress(FileNotFoundError):
            self.store.delete([name + _RENEWAL, name])

    def listing(self) -> Iterator[Blob]:
        with _reporting("list"):
            for batch in self.store.list(chunk_size=1_000):
                yield from (_blob(each) for each in batch if len(each["path"]) == NAME_CHARS)

    def _head(self, name: str) -> Blob | None:
        with _reporting("look for"), suppress(FileNotFoundError):
            return _blob(self.store.head(name))
        return None


def _has_port_or_cut_secret(address: SplitResult) -> bool:
    """A bare `/` in a secret ends the host early, and leaves the `@` in the path."""
    host = address.netloc.rpartition("@")[2]
    return ":" in host or "@" in address.path


def _blob(found: Any) -> Blob:
    # S3 rounds its dates down to the second.
    return Blob(found["path"], found["size"], found["last_modified"].timestamp() + 1)


@contextmanager
def _reporting(verb: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        # The cause names the endpoint and the bucket, which are not a tenant's business.
        log.warning("the blob store failed", reason=str(error).partition("\n\nDebug source")[0])
        raise StoreUnavailable(f"cannot {verb} a blob; the service's log has the cause") from error
