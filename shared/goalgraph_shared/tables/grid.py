"""A sheet of cells, and the tables that stand in it beside and under one another."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, zip_longest

from goalgraph_shared.tables.columns import Sniffer, is_label
from goalgraph_shared.tables.notations import Notation

Row = list[str]

HEAD_ROWS = 60
_MAX_TABLES = 50
_MAX_PREAMBLE_ROWS = 20
_NO_NAME = re.compile(r"(?i)\d.*|tb[acd]|unknown|pending|\W+")
YEAR = re.compile(r"(19|20)\d\d")


class MalformedTable(Exception):
    """The message gives the cause and the remedy. Whoever catches it names the file."""


class Covered(str):
    """An empty cell that the one to its left is merged over."""


@dataclass(frozen=True)
class Grid:
    rows: Iterable[Row]
    """The rows are gone through more than once. Several tables are looked for only in a list."""
    usual: Notation | None = None
    """The notation of numbers to assume where the cells do not show it."""
    is_delimited: bool = False
    is_regular: bool = False
    """The first row is known to be the header, and all others to be data."""
    notes: dict[str, str] = field(default_factory=dict)
    top: int = 0
    """How many rows of the sheet stand above it."""
    preamble_end: int = 0
    """The header is known to stand below the row with this number."""


def split(grid: Grid) -> list[Grid]:
    """Return the tables from left to right and from top to bottom, but the main one first."""
    if grid.is_regular or not isinstance(grid.rows, list):
        return [grid]
    parts = [each for side in _beside(grid) for under in _stacked(side) for each in _beside(under)]
    if len(parts) == 1:
        return parts
    if len(parts) > _MAX_TABLES:
        return [replace(grid, notes=grid.notes | {"several": "it seems to hold many tables, which are read as one"})]
    if _holds_facts_about(*(list(filter(any, each.rows)) for each in parts[:2])):
        parts.insert(0, parts.pop(1))
    note = {"several": f"it is one of {len(parts)} tables that empty rows or columns part"}
    return [replace(each, notes=each.notes | note) for each in parts]


def _holds_facts_about(first: list[Row], second: list[Row]) -> bool:
    """A few pairs of a key and a value, before a wider and longer table, more likely describe that table."""
    return max(map(count_filled, first)) == 2 < max(map(count_filled, second)) and len(first) < min(len(second), 10)


def _beside(grid: Grid) -> Iterator[Grid]:
    """An empty column also spaces out one table. Then the rows on both sides agree, or only figures follow it."""
    rows = list(grid.rows)
    groups = _filled_ranges([any(column) for column in zip_longest(*rows, fillvalue="")])
    start = 0
    notes = grid.notes
    for before, group in pairwise(groups):
        left = _rows_with_data(rows, start, before.stop)
        right = _rows_with_data(rows, group.start, group.stop)
        if not left or not right:
            continue
        left_name = next(filter(None, rows[left[0]][start:]))
        right_name = rows[right[0]][group.start]
        has_labels = not Sniffer([rows[at][group.start] for at in right[1:HEAD_ROWS]]).is_typed
        begin_apart = abs(left[0] - right[0]) > 1
        repeats_header = right_name == left_name and left[0] == right[0]
        have_other_rows = (left[0], left[-1]) != (right[0], right[-1])
        if begin_apart or repeats_header or (has_labels and have_other_rows):
            yield replace(grid, rows=[row[start : before.stop] for row in rows], notes=notes)
            start = group.start
            notes = grid.notes
        elif has_labels:
            notes = notes | {"beside": f"an empty column precedes {right_name!r}, so it may be two tables"}
    if start:
        rows = [row[start:] for row in rows]
    yield replace(grid, rows=rows, notes=notes)


def _filled_ranges(is_filled: list[bool]) -> list[range]:
    """Return the stretches of rows or columns that empty ones part."""
    stretches = (list(group) for key, group in groupby(range(len(is_filled)), is_filled.__getitem__) if key)
    return [range(each[0], each[-1] + 1) for each in stretches]


def _rows_with_data(rows: list[Row], start: int, stop: int) -> list[int]:
    """Return the rows that have more than one cell between two columns."""
    return [at for at, row in enumerate(rows) if count_filled(row[start:stop]) > 1]


def _stacked(grid: Grid) -> Iterator[Grid]:
    """A table begins after an empty row, with a header and maybe a title."""
    rows = list(grid.rows)
    start = 0
    part = grid
    header = None
    titles = []
    for stretch in _filled_ranges(list(map(any, rows))):
        block = [rows[at] for at in stretch[:HEAD_ROWS] if count_filled(rows[at]) > 1]
        if not block:
            titles.append(stretch.start)
            continue
        begins = min([*titles, stretch.start])
        titles = []
        if header is None:
            header = block[0]
            continue
        is_new_page = rows[begins] is block[0] and block[0] == header
        if is_new_page or not any(is_header(row, block[at + 1 :]) for at, row in enumerate(block[:2])):
            continue
        above = list(filter(any, rows[start:begins]))
        if start == 0 and _is_preamble(above):
            part = replace(part, preamble_end=grid.top + begins)
        elif len(above) > 1:
            yield replace(part, rows=rows[part.top - grid.top : begins])
            part = replace(grid, top=grid.top + begins)
        else:
            continue
        start = begins
        header = block[0]
    yield replace(part, rows=rows[part.top - grid.top :])


def is_header(row: Row, below: list[Row]) -> bool:
    """Say whether a row has a word or a year, and nothing else, wherever the rows below have numbers or dates."""
    cells = [row[at] for at in typed_columns(below) if at < len(row) and row[at]]
    are_years = len(cells) > 1 and all(YEAR.fullmatch(cell) or is_label(cell) for cell in cells)
    if are_years and not any(YEAR.fullmatch(cell) for each in below for cell in each):
        return True
    return bool(cells) and all(is_label(cell) and not _NO_NAME.fullmatch(cell) for cell in cells)


def typed_columns(rows: list[Row]) -> list[int]:
    return [at for at, cells in enumerate(zip_longest(*rows, fillvalue="")) if Sniffer(cells).is_typed]


def _is_preamble(rows: list[Row]) -> bool:
    """A preamble has lines such as `Account, 1234` and `Currency, EUR`."""
    pairs = [list(filter(None, row)) for row in rows if count_filled(row) > 1]
    if len(pairs) < 2 or any(cells[0].endswith(":") for cells in pairs):
        return len(rows) <= _MAX_PREAMBLE_ROWS
    if len(pairs) > _MAX_PREAMBLE_ROWS or any(len(cells) != 2 for cells in pairs):
        return False
    has_header = is_header(pairs[0], pairs[1:]) or (len(pairs) > 3 and all(map(is_label, pairs[0])))
    return not has_header


def count_filled(row: Row) -> int:
    return len(row) - row.count("")
