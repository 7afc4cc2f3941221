"""What a tool returned, as JSON data."""

from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from typing import Any

from pydantic_core import to_jsonable_python

from goalgraph_shared.jsondata import require_json


def as_json(result: Any, max_depth: int) -> Any:
    """Raises `ValueError` for what JSON cannot hold."""
    data = to_jsonable_python(result, inf_nan_mode="constants", fallback=_plain)
    require_json(data, max_depth)
    return data


def _plain(value: Any) -> Any:
    """What Pydantic does not know. Libraries' types are known by their methods, so that none has to be imported."""
    if hasattr(value, "to_json") and hasattr(value, "iloc"):
        return _from_pandas(value)
    if hasattr(value, "dtype") and value.dtype.__class__.__name__.startswith("DateTime"):
        return value.astype(str).tolist()  # NumPy's finer times would become bare numbers.
    for method in ("to_dicts", "to_pylist", "tolist", "to_list"):  # Polars, Arrow, NumPy
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping) or (type(value).__module__ == "sqlite3" and hasattr(value, "keys")):
        return dict(value)
    if isinstance(value, KeysView | ValuesView | ItemsView | range):
        return list(value)
    raise ValueError(f"a {type(value).__name__} is not JSON; return plain values, a dataclass or a Pydantic model")


def _from_pandas(table: Any) -> Any:
    """A frame becomes row objects. An index that is more than the rows' numbers, as after `groupby`, is kept."""
    is_numbered = table.index.names == [None] and table.index.dtype.kind == "i"
    table = table.astype(object).where(table.notna(), None)
    if table.ndim == 1:
        return table.tolist() if is_numbered else {str(key): each for key, each in table.items()}
    return table.reset_index(drop=is_numbered).to_dict("records")
