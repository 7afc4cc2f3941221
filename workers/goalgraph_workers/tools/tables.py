"""Tools for tables."""

from typing import Any

from goalgraph_workers.context import ToolContext
from goalgraph_workers.tooling import tool


@tool(effect="pure")
def query_tables(ctx: ToolContext, sql: str) -> list[dict[str, Any]]:
    """Run one DuckDB SELECT over the table files. orders.csv is the table orders."""
    from goalgraph_workers.tables.query import run_query

    return run_query(ctx._workspace, sql)


@tool(effect="pure")
def write_table(ctx: ToolContext, path: str, rows: list[dict[str, Any] | list[Any] | None]) -> str:
    """Write a .csv or .xlsx file. Each row is an object from column name to value."""
    from goalgraph_workers.tables.writing import table_bytes

    return ctx.write_bytes(path, table_bytes(path, rows))
