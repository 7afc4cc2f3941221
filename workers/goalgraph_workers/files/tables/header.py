"""Finding a table's header among its first rows: below its titles, and above its units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from goalgraph_shared.text import shorten
from goalgraph_workers.files.tables.columns import Sniffer, is_label
from goalgraph_workers.files.tables.grid import YEAR, Covered, Row, count_filled, excerpt, is_header, typed_columns
from goalgraph_workers.files.tables.notations import UNIT

NumberedRows = list[tuple[int, Row]]
"""Rows that are not empty, each with its number in the grid."""

_MAX_PREAMBLE_ROWS = 12
_MAX_UNIT_CHARS = 12
_UNIT_ALONE = re.compile(rf"{UNIT.pattern}|[(\[]\D{{1,10}}[)\]]|-{{2,}}")


@dataclass(frozen=True)
class Header:
    names: Row
    data_start: int
    """The number of the first row below it."""
    notes: dict[str, str]


def find_header(head: NumberedRows) -> Header:
    numbers = [number for number, _ in head]
    rows = [row for _, row in head]
    first = last = _after_pairs(rows, _count_titles(head))
    while first and numbers[first - 1] == numbers[first] - 1 and _names_groups(rows[first - 1], rows[first]):
        first -= 1
    while _goes_on_below(rows, last):
        last += 1
    notes = {}
    if first:
        notes["title"] = f"above the header stands {excerpt(rows[0])}"
    names = _joined(rows[first : last + 1])
    if last > first:
        notes["header"] = f"its header has {last - first + 1} rows: {shorten(', '.join(names), 300)}"
        if len(set(filter(None, rows[last]))) == count_filled(names):
            names = rows[last]  # The lowest row tells the columns apart by itself.
    below = rows[last + 1 :]
    if below and _is_units(below[0], below[1:]):
        notes["units"] = f"a row of units is left out: {excerpt(below[0])}"
        return Header(names, numbers[last + 1] + 1, notes)
    if last == first and _is_data(names, below):
        notes["header"] = "it has no header, so its columns are numbered"
        return Header([""] * len(names), numbers[first], notes)
    return Header(names, numbers[last] + 1, notes)


def extent(row: Row) -> int:
    """Count a row's cells up to the last that is filled."""
    return max(at for at, cell in enumerate(row, 1) if cell)


def _count_titles(head: NumberedRows) -> int:
    """Titles, and lines such as `Exported:, 3 May`, are the rows that stop short of the table's width."""
    extents = Counter(extent(row) for _, row in head if count_filled(row) > 1)
    if not extents:
        return 0
    width = max(extents, key=lambda each: (extents[each], each))
    for count, ((number, row), (next_number, below)) in enumerate(pairwise(head)):
        if extent(row) >= width:
            if count_filled(row) > 1 or width <= 2:
                return count
        elif _is_short_header(row, below, width, is_adjacent=next_number == number + 1):
            return count
    return len(head) - 1


def _is_short_header(row: Row, below: Row, width: int, *, is_adjacent: bool) -> bool:
    """A header may have unnamed columns at its end. A title that holds the delimiter looks much the same."""
    cells = list(filter(None, row))
    if len(cells) <= max(1, width / 2) or cells[0].endswith(":"):
        return False
    if any(cell[:1].isdigit() for cell in below):
        return True
    return len(row) >= width and is_adjacent and not any(cell[0].isdigit() for cell in cells)


def _after_pairs(rows: list[Row], first: int) -> int:
    """Lines such as `Account, 1234` are as wide as a table of two columns, whose header then comes later."""
    if extent(rows[first]) != 2:
        return first
    for at in range(first + 1, min(first + _MAX_PREAMBLE_ROWS, len(rows) - 1)):
        if len(typed_columns([rows[at + 1]])) == 2:
            return at if _is_header_after_pairs(rows[first:at], rows[at], rows[at + 1 :]) else first
    return first


def _is_header_after_pairs(pairs: list[Row], row: Row, below: list[Row]) -> bool:
    if len(pairs) == 1 and is_label(pairs[0][1]):  # Two names are the header themselves.
        return False
    is_named = extent(row) == 2 and all(map(is_label, row[:2]))
    return is_named and all(is_label(pair[0]) for pair in pairs) and 0 in typed_columns(below)


def _goes_on_below(rows: list[Row], at: int) -> bool:
    return at + 2 < len(rows) and _names_groups(rows[at], rows[at + 1]) and is_header(rows[at + 1], rows[at + 2 :])


def _names_groups(upper: Row, lower: Row) -> bool:
    """Say whether the upper row names groups of columns, as `Sales` over `Q1` and `Q2`."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    spans = [after for (group, _), (after, name) in pairwise(pairs) if group and not after and name]
    if not spans or next(filter(None, upper)).endswith(":"):
        return False
    leftmost_above, _ = next(filter(any, pairs))
    if leftmost_above and count_filled(upper) == 1:  # It is a title.
        return False
    names = list(filter(None, lower))
    is_merged = any(isinstance(each, Covered) for each in spans)
    is_shared = any(group and name in ("", group) for group, name in pairs)
    return is_merged or is_shared or len(set(names)) < len(names)


def _joined(rows: list[Row]) -> Row:
    """Make one name for each column from the rows of a header."""
    *uppers, lowest = zip(*zip_longest(*rows, fillvalue=""), strict=True)
    levels = [*(_spread(list(row), list(lowest)) for row in uppers), lowest]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]


def _spread(groups: Row, lowest: Row) -> Row:
    """A group's name goes on to the right until the next. Where cells are merged, it goes as far as they do."""
    has_merges = any(isinstance(cell, Covered) for cell in groups)
    spread = []
    group = ""
    for cell, name in zip(groups, lowest, strict=True):
        goes_on = isinstance(cell, Covered) or (name and not has_merges)
        if cell or not goes_on:
            group = cell
        spread.append(group)
    return spread


def _is_units(row: Row, below: list[Row]) -> bool:
    """Units are signs and brackets alone, or short words that stand only over figures."""
    cells = {at: cell for at, cell in enumerate(row) if cell}
    if all(map(_UNIT_ALONE.fullmatch, cells.values())):
        return True
    if re.fullmatch("(?i)units?:?|einheit", row[0]):
        del cells[0]
    return len(row) > 1 and all(map(_may_be_unit, cells.values())) and cells.keys() <= set(typed_columns(below))


def _may_be_unit(cell: str) -> bool:
    return cell == "-" or (len(cell) <= _MAX_UNIT_CHARS and is_label(cell) and not cell[0].isdigit())


def _is_data(first: Row, rest: list[Row]) -> bool:
    """Say whether the first row has a number or a date wherever the rest has. Years and 1, 2, 3 are names."""
    typed = []
    for at, cell in enumerate(first):
        sniffer = Sniffer(row[at] for row in rest if at < len(row))
        if sniffer.fits and not sniffer.misfits:
            sniffer.see([cell])
            if not cell or sniffer.misfits:
                return False
            typed.append(cell)
    is_count = len(typed) > 1 and typed == [str(number + 1) for number in range(len(typed))]
    return not is_count and not all(map(YEAR.fullmatch, typed))
