"""What a tool returned, as JSON data."""

from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from typing import Any

from pydantic_core import to_jsonable_python

from goalgraph_shared.jsondata import require_json

# Polars, Arrow and NumPy turn their tables and arrays into lists with these methods.
_TO_LIST_METHODS = ("to_dicts", "to_pylist", "tolist", "to_list")


def as_json(result: Any, max_depth: int) -> Any:
    """Convert a result, or raise `ValueError` if JSON cannot hold it."""
    data = to_jsonable_python(result, inf_nan_mode="constants", fallback=_to_plain_value)
    require_json(data, max_depth)
    return data


def _to_plain_value(value: Any) -> Any:
    """Convert a type that Pydantic does not know.

    Other libraries' types are recognised by their methods, so that none of those libraries has to be imported.
    """
    if _is_pandas_table(value):
        return _from_pandas(value)
    if _is_numpy_time(value):
        return value.astype(str).tolist()  # Otherwise times finer than microseconds would become bare numbers.
    for method in _TO_LIST_METHODS:
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping) or _is_sqlite_row(value):
        return dict(value)
    if isinstance(value, KeysView | ValuesView | ItemsView | range):
        return list(value)
    raise ValueError(f"a {type(value).__name__} is not JSON; return plain values, a dataclass or a Pydantic model")


def _is_pandas_table(value: Any) -> bool:
    return hasattr(value, "to_json") and hasattr(value, "iloc")


def _is_numpy_time(value: Any) -> bool:
    return hasattr(value, "dtype") and type(value.dtype).__name__.startswith("DateTime")


def _is_sqlite_row(value: Any) -> bool:
    return type(value).__module__ == "sqlite3" and hasattr(value, "keys")


def _from_pandas(table: Any) -> Any:
    """A frame becomes row objects. An index that is more than the rows' numbers, as after `groupby`, is kept."""
    is_numbered = table.index.names == [None] and table.index.dtype.kind == "i"
    table = table.astype(object).where(table.notna(), None)
    if table.ndim > 1:
        return table.reset_index(drop=is_numbered).to_dict("records")
    if is_numbered:
        return table.tolist()
    return {str(label): cell for label, cell in table.items()}
