"""JSON that means the same on the wire and in both databases."""

import hashlib
import json
import math
from typing import Any

from goalgraph_shared.problems import InvalidInput, Place, Problem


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


def require_json(data: Any, max_depth: int = 64) -> None:
    """Refuse, by name and place, whatever JSON cannot carry."""
    stack: list[tuple[Place, Any]] = [((), data)]
    while stack:
        place, value = stack.pop()
        if len(place) > max_depth:
            raise InvalidInput([Problem(place[:4], f"is nested deeper than the limit of {max_depth} levels")])
        if isinstance(value, dict):
            for key, child in value.items():
                if fault := _fault(key):
                    raise InvalidInput([Problem(place, f"has a key that {fault}")])
                stack.append(((*place, key), child))
        elif isinstance(value, list | tuple):
            stack.extend(((*place, index), child) for index, child in enumerate(value))
        elif fault := _fault(value):
            raise InvalidInput([Problem(place, fault)])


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
