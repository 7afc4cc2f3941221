"""Rows that add up other rows. They are known by their numbers, and by a few common labels."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from goalgraph_shared.text import shorten
from goalgraph_workers.files.tables.columns import Column, quoted
from goalgraph_workers.files.tables.engine import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_LABEL = r"(?is)(grand |sub[- ]?)?totals?(:.*)?|sum(me)?:?|gesamt:?"
_HINT = re.compile("total|sum|gesamt|итог|всего|計|计|계", re.IGNORECASE)
_MAX_ROUNDING = 0.001
_MAX_CANDIDATES = 5_000


def find_totals(table: "DuckDBPyRelation", columns: list[Column], typed: dict[str, str]) -> tuple[list[int], str]:
    """Their numbers from 0, and a note on them."""
    types = dict(zip(table.columns, map(str, table.types), strict=True))
    names = [typed.get(each.name, each.name) for each in columns]
    figures = [name for name in names if types[name].startswith(("BIGINT", "DECIMAL", "DOUBLE"))]
    texts = [quoted(each.name) for each in columns if each.type == "VARCHAR"] or ["NULL"]
    numbered = table.select("*, row_number() OVER () - 1 AS __row")
    label = f"regexp_full_match(coalesce({', '.join(texts)}, ''), {literal(_LABEL)})"
    labelled = {row for (row,) in numbered.filter(label).select("__row").fetchall()} if len(table) > 1 else set()
    votes: Counter[int] = Counter()
    closed: set[int] = set()
    for name in figures:
        [(values,)] = table.aggregate(f"list({quoted(name)}::DOUBLE)").fetchall()
        sums, is_closed = _sums(values or [], labelled)
        votes.update(sums)
        closed.update(sums if is_closed else [])
        # Chance seldom makes a large number the sum of three others, so that counts for the whole row.
        if is_closed and len(values) - values.count(None) > 3 * len(sums):
            votes.update({at: len(figures) for at in sums if abs(values[at]) >= 10})
    wanted = sorted({0, 1, *labelled, *votes})[:_MAX_CANDIDATES]
    found = numbered.filter(f"__row IN {wanted}").select(", ".join(["__row", *map(quoted, types)])).fetchall()
    rows = {row: dict(zip(types, cells, strict=True)) for row, *cells in found}
    totals = [
        at
        for at, row in rows.items()
        if at in labelled or (at in votes and _is_total(row, rows[at == 0], figures, votes[at], at in closed))
    ]
    shown = [
        shorten(" ".join(str(cell) for each in columns if (cell := rows[at][each.name]) is not None), 40)
        for at in totals[:3]
    ]
    more = f" and {len(totals) - 3:,} more" * (len(totals) > 3)
    subject = "the row {} looks like a total" if len(totals) == 1 else "the rows {} look like totals"
    return totals, subject.format(", ".join(map(repr, shown)) + more)


def _sums(values: list[float | None], known: set[int]) -> tuple[list[int], bool]:
    """The rows that equal the sum of those since the last such row, or of all above, or for the first of all below.

    Also whether they account for the whole column, which chance seldom does.
    """
    filled = [(at, value) for at, value in enumerate(values) if value]
    if len(filled) < 3 or all(value == filled[0][1] * count for count, (_, value) in enumerate(filled, 1)):
        return [], False  # In 10, 20, 30 the last is the sum of the others.
    whole = sum(value for _, value in filled)
    for at, value in (filled[-1], filled[0]):
        if _matches(value, whole - value, len(filled)) and values.count(value) == 1:
            return [at], True
    sums: list[int] = []
    part, whole, count = 0.0, 0.0, 0
    for at, value in filled:
        slack = abs(value) * _MAX_ROUNDING
        is_near = abs(value - part) <= slack or abs(value - whole) <= slack
        if at in known or (
            is_near and ((count > 1 and _matches(value, part, count)) or (sums and _matches(value, whole, count)))
        ):
            sums.append(at)
            part, count = 0.0, 0
        else:
            part, whole, count = part + value, whole + value, count + 1
    return sums, len(sums) > 1 and sums[-1] == filled[-1][0]


def _matches(value: float, total: float, count: int) -> bool:
    """A total of rounded figures may be a little off."""
    unit = 1 if value.is_integer() else 0.1 if round(value, 1) == value else 0.01
    return abs(value - total) <= min(unit * count**0.5 / 2, abs(value) * _MAX_ROUNDING) + abs(value) * 1e-12


def _is_total(row: dict[str, Any], usual: dict[str, Any], figures: list[str], votes: int, is_closed: bool) -> bool:
    """One column may add up by chance, so the rest of the row must look the part."""
    cells = list(row.values())
    has_hint = any(isinstance(cell, str) and _HINT.search(cell) for cell in cells)
    has_gap = any(cell is None and usual[name] is not None for name, cell in row.items())
    is_dated = any(hasattr(cell, "year") for cell in cells)
    is_most = votes * 2 >= sum(bool(row[name]) for name in figures) and (votes > 1 or isinstance(cells[0], str))
    return has_hint or (not is_dated and (has_gap or (is_most and (is_closed or votes > 1))))
