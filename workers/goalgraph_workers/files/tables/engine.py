"""DuckDB, imported late and within bounds, and its values as JSON."""

import math
from datetime import date, time
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goalgraph_workers.files.tables.columns import quoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_OPTIONS: dict[str, Any] = {
    # With one thread, the same query gives its rows in the same order.
    "threads": 1,
    "memory_limit": "1GB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}


def connect() -> "DuckDBPyConnection":
    import duckdb

    database = duckdb.connect(config=_OPTIONS)
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    """A name as it must be typed in a query."""
    return name if name.isidentifier() and name.lower() not in _keywords() else quoted(name)


def json_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(key): json_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(each) for each in value]
    return value.hex() if isinstance(value, bytes) else str(value)


@cache
def _keywords() -> frozenset[str]:
    with connect() as database:
        rows = database.sql("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category != 'unreserved'")
        return frozenset(name for (name,) in rows.fetchall())
