"""Large values in the API's objects. A mark stands for each, and its blob is spliced in as the JSON is sent."""

import re
import secrets
from collections.abc import Iterator
from typing import Any

from goalgraph_orchestrator.files.storage import Storage
from goalgraph_shared.contracts.outcome import Value

_MARK = f"blob-{secrets.token_hex(16)}-"
_MARKED = re.compile(f'"{_MARK}([0-9a-f]{{64}})"'.encode())


def marked(value: Value | None) -> Any:
    if value is None:
        return None
    if value.blob is None:
        return value.inline
    return _MARK + value.blob


def has_marks(content: bytes) -> bool:
    return _MARK.encode() in content


def spliced(storage: Storage, content: bytes) -> Iterator[bytes]:
    start = 0
    for mark in _MARKED.finditer(content):
        yield content[start : mark.start()]
        yield from storage.chunks(mark[1].decode())
        start = mark.end()
    yield content[start:]
