"""Queries that would give a wrong answer without a word fail with the reason."""

import re
from collections import Counter
from typing import Any

from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.files.tables.catalog import Table

_EXTREMES = r"\b(arg_?)?(min|max)(_by)?\s*\(|\b(median|quantile\w*|greatest|least)\s*\("
_SUMS_UP = re.compile(
    rf"{_EXTREMES}|\b(f?sum|avg|mean|count\w*|stddev\w*|var\w*|mode)\s*\(|\bover\b|\border\s+by\b.*\blimit\b",
    re.I | re.S,
)
_ORDERS = re.compile(rf"{_EXTREMES}|\border\s+by\b|\bbetween\b|<(?!>)|(?<![-<])>", re.I)
_READS_AS_TEXT = re.compile(r"strptime|replace|split|substr|regexp|varchar|\blike\b", re.I)


def is_used(table: Table, sql: str) -> bool:
    """By one of its own names, and not only as `_clean` or `_raw`."""
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.I) for name in table.names)


def sums_up(sql: str) -> bool:
    """Whether the result may rest on rows that it does not show."""
    return _SUMS_UP.search(sql) is not None


def refuse_counted_totals(rows: list[dict[str, Any]], without: list[dict[str, Any]], tables: list[Table]) -> None:
    """`without` is the result when the totals are left out. If that is nothing, the query asks for a total."""
    is_nothing = all(value is None for row in without for value in row.values())
    if not is_nothing and Counter(map(repr, rows)) != Counter(map(repr, without)):
        causes = (
            f"in {each.path}, {each.sheet.notes['total']}, and changes this result; {each.remedy}" for each in tables
        )
        raise ToolError("\n".join(causes))


def refuse_doubtful_columns(sql: str, tables: list[Table]) -> None:
    computing = _without_bare_columns(sql)
    for table in tables:
        for number, column in enumerate(table.sheet.columns, 1):
            name = rf'(?<![\w"])(?:\w+\.)?"?(?:{re.escape(column.name)}|#{number})"?(?![\w"(])'
            where = f"the column {column.name} of {table.path}"
            if column.doubt == "unsaved" and re.search(rf"(?<!try_cast\(){name}", computing, re.I):
                raise ToolError(f"in {where}, {column.note}")
            if column.doubt == "ambiguous" and re.search(name, computing, re.I) and not _READS_AS_TEXT.search(sql):
                raise ToolError(f"{where} is {column.note}")
            if column.doubt == "mixed" and _is_ordered(name, sql, computing):
                remedy = table.remedy if column.name in table.sheet.typed else "convert it, or keep that with ::VARCHAR"
                raise ToolError(f"{where} is {column.note}, so it would sort by its letters; {remedy}")


def _without_bare_columns(sql: str) -> str:
    """To select a column as it is does no harm."""
    listed = re.match(r"\s*select\s(.*?)\sfrom\b", sql, re.I | re.S)
    if listed is None:
        return sql
    items = [item for item in listed[1].split(",") if not re.fullmatch(r'\s*(\w+\.)?(\w+|"[^"]*")\s*', item)]
    return ",".join(items) + sql[listed.end(1) :]


def _is_ordered(name: str, sql: str, computing: str) -> bool:
    """Whether a query that compares or sorts has the column anywhere but where it is converted or matched."""
    if re.search(r"\border\s+by\s+(\d|all\b)", sql, re.I):
        computing = sql
    as_text = rf"(cast|replace|strptime|regexp\w*|split\w*|substr\w*|count|group\s+by)[\s(]+(distinct\s+)?{name}"
    matched = rf"{name}\s*(::|!?=|<>|(not\s+)?(i?like|in|is)\b)"
    rest = re.sub(f"{as_text}|{matched}", "", computing, flags=re.I)
    return _ORDERS.search(sql) is not None and re.search(name, rest, re.I) is not None
