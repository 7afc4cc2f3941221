"""What a tool returned, as JSON data."""

from typing import Any

from pydantic_core import to_jsonable_python

from goalgraph_shared.jsondata import require_json


def as_json(result: Any, max_depth: int) -> Any:
    """Raises `ValueError` for what JSON cannot hold."""
    data = to_jsonable_python(result, inf_nan_mode="constants")
    require_json(data, max_depth)
    return data
