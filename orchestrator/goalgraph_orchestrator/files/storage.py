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
        """None if there is no such blob."""

    def __hash__(self) -> int: ...


def load_value(storage: Storage | None, value: Value | None) -> Any:
    if value is None or value.blob is None:
        return value and value.inline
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
    return Value(inline=data) if storage is None or fits_inline(content) else Value(blob=storage.put(content))


def store_list(storage: Storage | None, values: list[Value], limits: Limits, name: str) -> Value:
    """Values as one list, which is weighed first, and then joined without being parsed."""
    size = 0
    for value in values:
        size += 1 + ((storage.size(value.blob) or 0) if storage and value.blob else len(encode(value.inline)))
        if excess := limits.excess("output_bytes", size):
            return Value(excess=f"the outputs of {name} are too large to gather: {excess}")
    if oversized := next((value for value in values if value.excess), None):
        return oversized
    parts = (storage.get(each.blob) if storage and each.blob else encode(each.inline) for each in values)
    content = b"[%b]" % b",".join(parts)
    return (
        Value(inline=json.loads(content))
        if storage is None or fits_inline(content)
        else Value(blob=storage.put(content))
    )


@lru_cache(maxsize=8)
def load_tree(storage: Storage, name: str | None) -> Tree:
    """Shared between callers, who must not change it."""
    return TREE.validate_json(storage.get(name)) if name else {}


@lru_cache(maxsize=64)
def load_changes(storage: Storage, name: str | None) -> Changes:
    """Shared between callers, who must not change it."""
    return CHANGES.validate_json(storage.get(name)) if name else {}


def store_tree(storage: Storage, tree: Tree) -> str | None:
    return storage.put(TREE.dump_json(dict(sorted(tree.items())), exclude_defaults=True)) if tree else None


def store_changes(storage: Storage, changes: Changes) -> str:
    return storage.put(CHANGES.dump_json(dict(sorted(changes.items())), exclude_defaults=True))
