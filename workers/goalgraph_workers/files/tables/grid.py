"""A sheet of cells, and the tables that stand in it beside and under one another."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import time, timedelta
from itertools import groupby, pairwise, zip_longest
from typing import TYPE_CHECKING, Any

from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import digits
from goalgraph_workers.files.tables.columns import Profile, Stored, cell_of, is_label
from goalgraph_workers.files.tables.notations import Notation, decimal_point

if TYPE_CHECKING:
    from goalgraph_workers.files.readers.workbook import Worksheet

Row = list[str]

HEAD_ROWS = 60
_MAX_TABLES = 50
_MAX_PREAMBLE_ROWS = 20
_NO_NAME = re.compile(r"(?i)\d.*|tb[acd]|unknown|pending|\W+")
_YEAR = re.compile(r"(19|20)\d\d")


class Covered(str):
    """An empty cell that the one to its left is merged over."""


@dataclass(frozen=True)
class Grid:
    rows: Iterable[Row]
    """Gone through more than once. Several tables are looked for only in a list."""
    usual: Notation | None = None
    """The notation of numbers to assume where the cells do not show it."""
    is_delimited: bool = False
    is_regular: bool = False
    """The first row is known to be the header, and all others to be data."""
    notes: dict[str, str] = field(default_factory=dict)
    top: int = 0
    """How many rows of the sheet stand above it."""


def worksheet_grid(sheet: "Worksheet") -> Grid:
    notes = {"hidden": "this sheet is hidden"} if sheet.is_hidden else {}
    if sheet.merged is None:
        notes["merged"] = "this format does not tell of merged cells, so an empty cell may mean the one above"
    columns = [_stored(values, notes) for values in zip(*sheet.rows, strict=True)]
    for (top, left), (bottom, right) in sheet.merged or []:
        for at, column in enumerate(columns[left : right + 1], left):
            height = len(column[top : bottom + 1])
            if at > left:
                column[top : bottom + 1] = [Covered()] * height
            elif height > 1 and at > 0 and isinstance(sheet.rows[top][left], int | float):  # It would be summed twice.
                notes["merged"] = "a number in cells that are merged downwards stands only in the first of their rows"
            else:
                column[top : bottom + 1] = column[top : top + 1] * height
    return Grid(list(map(list, zip(*columns, strict=True))), decimal_point, notes=notes)


def _stored(values: tuple[Any, ...], notes: dict[str, str]) -> Row:
    if timedelta in map(type, values):
        notes["durations"] = "durations are numbers of hours"
        values = tuple(map(_hours, values))
    return [Stored(digits(value)) if type(value) is float else cell_of(value) for value in values]


def _hours(value: Any) -> Any:
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    return value / timedelta(hours=1) if isinstance(value, timedelta) else value


def split(grid: Grid) -> list[Grid]:
    """The tables from left to right and from top to bottom, but the main one first."""
    if grid.is_regular or not isinstance(grid.rows, list):
        return [grid]
    parts = [each for side in _beside(grid) for under in _stacked(side) for each in _beside(under)]
    if len(parts) > _MAX_TABLES:
        return [replace(grid, notes=grid.notes | {"several": "it seems to hold many tables, which are read as one"})]
    if len(parts) > 1 and _width(parts[0]) == 2 < _width(parts[1]) and _height(parts[0]) < min(_height(parts[1]), 10):
        parts[:2] = parts[1], parts[0]  # The first more likely holds facts about the second.
    note = {"several": f"it is one of {len(parts)} tables that empty rows or columns part"} if len(parts) > 1 else {}
    return [replace(each, notes=each.notes | note) for each in parts]


def _width(grid: Grid) -> int:
    return max(sum(map(bool, row)) for row in grid.rows)


def _height(grid: Grid) -> int:
    return sum(map(any, grid.rows))


def _beside(grid: Grid) -> Iterator[Grid]:
    """An empty column also spaces out one table. Then the rows on both sides agree, or only figures follow it."""
    rows = list(grid.rows)
    columns = list(zip_longest(*rows, fillvalue=""))
    groups = [
        list(group) for is_filled, group in groupby(range(len(columns)), lambda at: any(columns[at])) if is_filled
    ]
    start, notes = 0, grid.notes
    for before, group in pairwise(groups):
        if len(group) < 2 or before[-1] - max(start, groups[0][0]) < 1:
            continue
        left, right = (
            [at for at, row in enumerate(rows) if sum(map(bool, row[first : last + 1])) > 1]
            for first, last in ((start, before[-1]), (group[0], group[-1]))
        )
        if not left or not right:
            continue
        names = rows[left[0]][start : before[-1] + 1]
        has_labels = not Profile([rows[at][group[0]] for at in right[1:HEAD_ROWS]]).is_typed
        is_repeat = rows[right[0]][group[0]] == next(filter(None, names)) and left[0] == right[0]
        if abs(left[0] - right[0]) > 1 or is_repeat or (has_labels and (left[0], left[-1]) != (right[0], right[-1])):
            yield replace(grid, rows=[row[start : before[-1] + 1] for row in rows], notes=notes)
            start, notes = group[0], grid.notes
        elif has_labels:
            notes = notes | {
                "beside": f"an empty column precedes {rows[right[0]][group[0]]!r}, so it may be two tables"
            }
    yield replace(grid, rows=[row[start:] for row in rows] if start else rows, notes=notes)


def _stacked(grid: Grid) -> Iterator[Grid]:
    """A table begins after an empty row, with a header and maybe a title."""
    rows = list(grid.rows)
    is_filled = list(map(any, rows))
    start, header, notes = 0, None, grid.notes
    title: int | None = None
    for first in (at for at, each in enumerate(is_filled) if each and not (at and is_filled[at - 1])):
        end = next(
            (at for at in range(first, min(first + HEAD_ROWS, len(rows))) if not is_filled[at]), first + HEAD_ROWS
        )
        block = [row for row in rows[first:end] if sum(map(bool, row)) > 1]
        if not block:
            title = first if title is None else title
            continue
        begins, title = first if title is None else title, None
        is_new = rows[begins] is not block[0] or block[0] != header  # Otherwise a new page repeats the header.
        if header is None:
            header = block[0]
        elif is_new and any(is_header(row, block[at + 1 :]) for at, row in enumerate(block[:2])):
            above = [row for row in rows[start:begins] if any(row)]
            if not start and _is_preamble(above):
                notes = notes | {"title": f"above the header stands {excerpt([cell for row in above for cell in row])}"}
            elif len(above) > 1:
                yield replace(grid, rows=rows[start:begins], notes=notes, top=grid.top + start)
                notes = grid.notes
            else:
                continue
            start, header = begins, block[0]
    yield replace(grid, rows=rows[start:], notes=notes, top=grid.top + start)


def is_header(row: Row, below: list[Row]) -> bool:
    """Whether a row has a word or a year, and nothing else, wherever the rows below have numbers or dates."""
    cells = [row[at] for at in typed_columns(below) if at < len(row) and row[at]]
    are_years = len(cells) > 1 and all(_YEAR.fullmatch(cell) or is_label(cell) for cell in cells)
    if are_years and not any(_YEAR.fullmatch(cell) for each in below for cell in each):
        return True
    return bool(cells) and all(is_label(cell) and not _NO_NAME.fullmatch(cell) for cell in cells)


def typed_columns(rows: list[Row]) -> list[int]:
    return [at for at, cells in enumerate(zip_longest(*rows, fillvalue="")) if Profile(cells).is_typed]


def _is_preamble(rows: list[Row]) -> bool:
    """Lines such as `Account, 1234` and `Currency, EUR`."""
    pairs = [cells for row in rows if len(cells := list(filter(None, row))) > 1]
    if len(pairs) < 2 or any(cells[0].endswith(":") for cells in pairs):
        return len(rows) <= _MAX_PREAMBLE_ROWS
    is_table = (
        len(pairs) > _MAX_PREAMBLE_ROWS
        or is_header(pairs[0], pairs[1:])
        or (len(pairs) > 3 and all(map(is_label, pairs[0])))
    )
    return all(len(cells) == 2 for cells in pairs) and not is_table


def excerpt(row: Row) -> str:
    return repr(shorten(" ".join(filter(None, row)), 100))
