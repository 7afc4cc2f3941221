"""JSON that means the same on the wire and in both databases."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from goalgraph_shared.problems import InvalidInput, Problem

MAX_VALUES = 8_000_000
_CONTAINER_WEIGHT = 4
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ALWAYS_JSON = frozenset({int, bool, type(None)})


def encode(data: Any, *, sort_keys: bool = False) -> bytes:
    try:
        return json.dumps(
            data, ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=sort_keys
        ).encode()
    except (ValueError, TypeError, RecursionError) as error:
        require_json(data)
        raise InvalidInput(f"is not JSON: {error}") from error


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(data: Any) -> str:
    """A hash that does not depend on the order of keys."""
    return content_hash(encode(data, sort_keys=True))


def as_text(data: Any) -> str:
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def require_few_values(content: bytes) -> None:
    """Parsed, JSON can take thirty times its size in memory, so it is weighed first."""

    def weight(text: bytes) -> int:
        return text.count(b",") + text.count(b":") + _CONTAINER_WEIGHT * (text.count(b"[") + text.count(b"{"))

    if weight(content) <= MAX_VALUES:
        return
    total = start = 0
    for text in _STRING.finditer(content):
        total, start = total + weight(content[start : text.start()]), text.end()
        if total > MAX_VALUES:
            break
    if total + weight(content[start:]) > MAX_VALUES:
        raise InvalidInput(
            f"holds more than the limit of {MAX_VALUES:,} values, where a list or an object counts as "
            f"{_CONTAINER_WEIGHT} more; pass such data as a file"
        )


def require_json(data: Any, max_depth: int = 64) -> None:
    """Refuse, by name and place, whatever JSON cannot carry."""
    place: list[Any] = []
    unseen: list[Iterator[tuple[Any, Any]]] = [iter([(None, data)])]
    while unseen:
        if (entry := next(unseen[-1], None)) is None:
            unseen.pop()
            continue
        key, value = entry
        place[len(unseen) - 1 :] = [key]
        if not isinstance(value, dict | list | tuple):
            if fault := _fault(value):
                raise InvalidInput([Problem(tuple(place[1:]), fault)])
        elif value and len(place) > max_depth:
            raise InvalidInput([Problem(tuple(place[1:5]), f"is nested deeper than the limit of {max_depth} levels")])
        elif isinstance(value, dict):
            if fault := next(filter(None, map(_fault, value)), None):
                raise InvalidInput([Problem(tuple(place[1:]), f"has a key that {fault}")])
            unseen.append(iter(value.items()))
        elif not _ALWAYS_JSON.issuperset(map(type, value)):
            unseen.append(enumerate(value))


def _fault(value: object) -> str | None:
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                return "holds a lone surrogate, which is not valid Unicode; remove or replace it"
    elif isinstance(value, float):
        if not math.isfinite(value):
            return f"is {json.dumps(value)}, which JSON cannot hold; use null or text"
    elif value is not None and not isinstance(value, int):
        return f"is a {type(value).__name__}, which JSON cannot hold"
    return None
