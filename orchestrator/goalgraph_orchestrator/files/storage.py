"""Values and manifests in one tenant's blobs."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Protocol

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.files import CHANGES, TREE, Changes, Tree
from goalgraph_shared.contracts.outcome import Value, fits_inline
from goalgraph_shared.jsondata import encode, require_few_values
from goalgraph_shared.problems import InvalidInput


class Storage(Protocol):
    def get(self, name: str) -> bytes: ...

    def chunks(self, name: str) -> Iterator[bytes]: ...

    def put(self, content: bytes) -> str: ...

    def size(self, name: str) -> int | None:
        """Returns None if there is no such blob."""

    def __hash__(self) -> int: ...


def load_value(storage: Storage | None, value: Value | None) -> Any:
    if value is None:
        return None
    if value.blob is None:
        return value.inline
    assert storage is not None
    content = storage.get(value.blob)
    try:
        require_few_values(content)
    except InvalidInput as error:
        raise InvalidInput(f"an output {error}") from None
    return json.loads(content)


def store_value(storage: Storage | None, data: Any, limits: Limits) -> Value:
    content = encode(data)
    if excess := limits.excess("output_bytes", len(content)):
        raise InvalidInput(f"the output is too large: {excess}")
    if storage is None or fits_inline(content):
        return Value(inline=data)
    return Value(blob=storage.put(content))


def store_list(storage: Storage | None, values: list[Value], limits: Limits, name: str) -> Value:
    """Store the values as one list. They are weighed first, and then joined without being parsed."""
    size = 0
    for value in values:
        size += _encoded_size(storage, value) + len(b",")
        if excess := limits.excess("output_bytes", size):
            return Value(excess=f"the outputs of {name} are too large to gather: {excess}")
    for value in values:
        if value.excess:
            return value
    content = b"[%b]" % b",".join(_encoded(storage, value) for value in values)
    if storage is None or fits_inline(content):
        return Value(inline=json.loads(content))
    return Value(blob=storage.put(content))


def _encoded_size(storage: Storage | None, value: Value) -> int:
    if storage is not None and value.blob:
        return storage.size(value.blob) or 0
    return len(encode(value.inline))


def _encoded(storage: Storage | None, value: Value) -> bytes:
    if storage is not None and value.blob:
        return storage.get(value.blob)
    return encode(value.inline)


@lru_cache(maxsize=8)
def load_tree(storage: Storage, name: str | None) -> Tree:
    """The result is shared between callers, who must not change it."""
    if not name:
        return {}
    return TREE.validate_json(storage.get(name))


@lru_cache(maxsize=64)
def load_changes(storage: Storage, name: str | None) -> Changes:
    """The result is shared between callers, who must not change it."""
    if not name:
        return {}
    return CHANGES.validate_json(storage.get(name))


def store_tree(storage: Storage, tree: Tree) -> str | None:
    """An empty tree is not stored, and has no name."""
    if not tree:
        return None
    return storage.put(TREE.dump_json(dict(sorted(tree.items())), exclude_defaults=True))


def store_changes(storage: Storage, changes: Changes) -> str:
    return storage.put(CHANGES.dump_json(dict(sorted(changes.items())), exclude_defaults=True))
