"""A query that would give a wrong answer in silence fails with the reason instead."""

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
_ORDERS_BY_POSITION = re.compile(r"\border\s+by\s+(\d|all\b)", re.I)
_READS_AS_TEXT = re.compile(r"strptime|replace|split|substr|regexp|varchar|\blike\b", re.I)
_BARE_COLUMN = re.compile(r'\s*(\w+\.)?(\w+|"[^"]*")\s*')


def is_used(table: Table, sql: str, *, in_any_form: bool = False) -> bool:
    """The forms `_clean` and `_raw` have no guards, so they count only on request."""
    forms = "(_clean|_raw)?" if in_any_form else ""
    return any(re.search(rf"(?<!\w){re.escape(name)}{forms}(?!\w)", sql, re.I) for name in table.names)


def sums_up(sql: str) -> bool:
    """Say whether the result may rest on rows that it does not show."""
    return _SUMS_UP.search(sql) is not None


def refuse_counted_totals(rows: list[list[Any]], without_totals: list[list[Any]], tables: list[Table]) -> None:
    """If the query finds nothing once the totals are left out, it asks for a total, which is allowed."""
    if all(value is None for row in without_totals for value in row):
        return
    if Counter(map(repr, rows)) != Counter(map(repr, without_totals)):
        causes = (
            f"in {each.origin}, {each.sheet.notes['total']}, and changes this result; {each.remedy}" for each in tables
        )
        raise ToolError("\n".join(causes))


def refuse_doubtful_columns(sql: str, tables: list[Table]) -> None:
    computing = _without_bare_columns(sql)
    for table in tables:
        for number, column in enumerate(table.sheet.columns, 1):
            mention = rf'(?<![\w"])(?:\w+\.)?"?(?:{re.escape(column.name)}|#{number})"?(?![\w"(])'
            subject = f"the column {column.name} of {table.origin}"
            if column.doubt == "unsaved" and re.search(rf"(?<!try_cast\(){mention}", computing, re.I):
                raise ToolError(f"in {subject}, {column.note}")
            if column.doubt == "ambiguous" and re.search(mention, computing, re.I) and not _READS_AS_TEXT.search(sql):
                raise ToolError(f"{subject} is {column.note}")
            if column.doubt == "mixed" and _is_ordered(mention, sql, computing):
                remedy = table.remedy if column.name in table.sheet.typed else "convert it, or keep that with ::VARCHAR"
                raise ToolError(f"{subject} is {column.note}, so it would sort by its letters; {remedy}")


def _without_bare_columns(sql: str) -> str:
    """To select a column as it is does no harm."""
    listed = re.match(r"\s*select\s(.*?)\sfrom\b", sql, re.I | re.S)
    if listed is None:
        return sql
    computed = [item for item in listed[1].split(",") if not _BARE_COLUMN.fullmatch(item)]
    return ",".join(computed) + sql[listed.end(1) :]


def _is_ordered(mention: str, sql: str, computing: str) -> bool:
    """Say whether a query that compares or sorts has the column anywhere but where it is converted or matched."""
    if not _ORDERS.search(sql):
        return False
    if _ORDERS_BY_POSITION.search(sql):
        computing = sql
    as_text = rf"(cast|replace|strptime|regexp\w*|split\w*|substr\w*|count|group\s+by)[\s(]+(distinct\s+)?{mention}"
    matched = rf"{mention}\s*(::|!?=|<>|(not\s+)?(i?like|in|is)\b)"
    rest = re.sub(f"{as_text}|{matched}", "", computing, flags=re.I)
    return re.search(mention, rest, re.I) is not None
