"""Rows that add up other rows. They are known by their numbers, and by a few common labels."""

import math
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from goalgraph_shared.text import shorten
from goalgraph_workers.files.tables.columns import Column, quoted
from goalgraph_workers.files.tables.database import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_LABEL = r"(?is)(grand |sub[- ]?)?totals?(:.*)?|sum(me)?:?|gesamt:?"
_HINT = re.compile("total|sum|gesamt|итог|всего|計|计|계", re.IGNORECASE)
_MAX_ROUNDING = 0.001
_MAX_CANDIDATES = 5_000
_MAX_NAMED = 3


def find_totals(table: "DuckDBPyRelation", columns: list[Column], typed: dict[str, str]) -> tuple[list[int], str]:
    """Return the numbers of these rows, from 0, and a note on them."""
    types = dict(zip(table.columns, map(str, table.types), strict=True))
    names = [typed.get(each.name, each.name) for each in columns]
    figures = [name for name in names if types[name].startswith(("BIGINT", "DECIMAL", "DOUBLE"))]
    numbered = table.select("*, row_number() OVER () - 1 AS __row")
    labelled = _labelled_rows(numbered, columns)
    votes, closing = _rows_that_add_up(table, figures, labelled)
    wanted = sorted({0, 1, *labelled, *votes})[:_MAX_CANDIDATES]
    found = numbered.filter(f"__row IN {wanted}").select(", ".join(["__row", *map(quoted, types)])).fetchall()
    rows = {at: dict(zip(types, cells, strict=True)) for at, *cells in found}
    totals = []
    for at, row in rows.items():
        if at in labelled:
            totals.append(at)
        elif at in votes:
            ordinary = rows[1] if at == 0 else rows[0]
            if _looks_like_total(row, ordinary, figures, votes[at], at in closing):
                totals.append(at)
    return totals, _note([rows[at] for at in totals], columns)


def _labelled_rows(numbered: "DuckDBPyRelation", columns: list[Column]) -> set[int]:
    """A row's label is its first text."""
    if len(numbered) < 2:
        return set()
    texts = [quoted(each.name) for each in columns if each.type == "VARCHAR"] or ["NULL"]
    has_label = f"regexp_full_match(coalesce({', '.join(texts)}, ''), {literal(_LABEL)})"
    return {row for (row,) in numbered.filter(has_label).select("__row").fetchall()}


def _rows_that_add_up(table: "DuckDBPyRelation", figures: list[str], known: set[int]) -> tuple[Counter[int], set[int]]:
    """Each column votes for the rows in which it adds up. The set has the rows that account for a whole column."""
    votes: Counter[int] = Counter()
    closing: set[int] = set()
    for name in figures:
        [(values,)] = table.aggregate(f"list({quoted(name)}::DOUBLE)").fetchall()
        sums, is_closed = _sums(values or [], known)
        votes.update(sums)
        if is_closed:
            closing.update(sums)
            # Chance seldom makes a large number the sum of three others, so that counts for the whole row.
            if len(values) - values.count(None) > 3 * len(sums):
                votes.update({at: len(figures) for at in sums if abs(values[at]) >= 10})
    return votes, closing


def _sums(values: list[float | None], known: set[int]) -> tuple[list[int], bool]:
    """Find the rows that equal the sum of those since the last such row, of all above, or for the first of all below.

    The flag says whether they account for the whole column, which chance seldom does.
    """
    filled = [(at, value) for at, value in enumerate(values) if value]
    if len(filled) < 3 or all(value == filled[0][1] * count for count, (_, value) in enumerate(filled, 1)):
        return [], False  # In 10, 20, 30 the last is the sum of the others.
    whole = sum(value for _, value in filled)
    for at, value in (filled[-1], filled[0]):
        if _matches(value, whole - value, len(filled)) and values.count(value) == 1:
            return [at], True
    sums: list[int] = []
    group_sum = sum_above = 0.0
    group_size = 0
    for at, value in filled:
        is_subtotal = group_size > 1 and _matches(value, group_sum, group_size)
        is_grand_total = bool(sums) and _matches(value, sum_above, group_size)
        if at in known or is_subtotal or is_grand_total:
            sums.append(at)
            group_sum = 0.0
            group_size = 0
        else:
            group_sum += value
            sum_above += value
            group_size += 1
    return sums, len(sums) > 1 and sums[-1] == filled[-1][0]


def _matches(value: float, total: float, count: int) -> bool:
    """A total of so many rounded figures may be a little off."""
    error = abs(value - total) - abs(value) * 1e-12  # Binary fractions are not exact.
    if error > abs(value) * _MAX_ROUNDING:
        return False
    unit = 0.01
    if value.is_integer():
        unit = 1
    elif round(value, 1) == value:
        unit = 0.1
    return error <= unit * math.sqrt(count) / 2


def _looks_like_total(
    row: dict[str, Any], ordinary: dict[str, Any], figures: list[str], votes: int, is_closing: bool
) -> bool:
    """One column may add up by chance, so the rest of the row must look the part."""
    cells = list(row.values())
    if any(isinstance(cell, str) and _HINT.search(cell) for cell in cells):
        return True
    if any(hasattr(cell, "year") for cell in cells):  # A total has no date.
        return False
    if any(cell is None and ordinary[name] is not None for name, cell in row.items()):
        return True
    if votes * 2 < len([name for name in figures if row[name]]):
        return False
    return votes > 1 or (is_closing and isinstance(cells[0], str))


def _note(totals: list[dict[str, Any]], columns: list[Column]) -> str:
    shown = []
    for row in totals[:_MAX_NAMED]:
        cells = [str(row[each.name]) for each in columns if row[each.name] is not None]
        shown.append(repr(shorten(" ".join(cells), 40)))
    named = ", ".join(shown)
    if len(totals) == 1:
        return f"the row {named} looks like a total"
    if len(totals) > _MAX_NAMED:
        named += f" and {len(totals) - _MAX_NAMED:,} more"
    return f"the rows {named} look like totals"
