"""Finding a table's header among its first rows: below its titles and notes."""

import re
from collections import Counter
from itertools import pairwise, zip_longest

from goalgraph_shared.tables.columns import Sniffer, is_label
from goalgraph_shared.tables.grid import YEAR, Covered, Row, count_filled, is_header, typed_columns
from goalgraph_shared.tables.notations import UNIT

NumberedRows = list[tuple[int, Row]]
"""Rows that are not empty, each with its number in the sheet."""

_MAX_PREAMBLE_ROWS = 12
_MAX_UNIT_CHARS = 12
_UNIT_ALONE = re.compile(rf"{UNIT.pattern}|[(\[]\D{{1,10}}[)\]]|-{{2,}}")


def find_header(head: NumberedRows) -> tuple[Row, range]:
    """Return the columns' names, and the numbers of the rows that give them. With no header, the range is empty."""
    numbers = [number for number, _ in head]
    rows = [row for _, row in head]
    first = last = _after_notes(rows, _count_titles(head))
    while first and numbers[first - 1] == numbers[first] - 1 and _names_groups(rows[first - 1], rows[first]):
        first -= 1
    while _goes_on_below(rows, last):
        last += 1
    if last == first and _is_data(rows[first], rows[first + 1 :]):
        while first and count_filled(rows[first - 1]) > 1 and _is_data(rows[first - 1], rows[first:]):
            first -= 1
        return [], range(numbers[first], numbers[first])
    names = _joined(rows[first : last + 1])
    if len(set(filter(None, rows[last]))) == count_filled(names):
        names = rows[last]  # The lowest row tells the columns apart by itself.
    return names, range(numbers[first], numbers[last] + 1)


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


def _after_notes(rows: list[Row], first: int) -> int:
    """Notes may be as wide as the table. The header is then the last row before the figures that names them all."""
    typed = typed_columns(rows[(first + len(rows)) // 2 :])
    is_named = _names_all(rows[first], typed)
    has_holes = "" in rows[first][1 : extent(rows[first])]
    # One word among figures, as `absent` among scores, is too little to overrule a sound header.
    if not typed or (is_named and (first == 0 or (len(typed) == 1 and not has_holes))):
        return first
    best = first
    for at, row in enumerate(rows[first : first + _MAX_PREAMBLE_ROWS], first):
        below = rows[at + 1 :]
        if not (_names_all(row, typed) and is_header(row, below)):
            if len(set(typed_columns([row])) & set(typed)) > len(typed) / 2:
                break
        elif _is_better_header(row, rows[best]) and not (is_named and is_units(row, below)):
            best = at
    return best


def _is_better_header(row: Row, earlier: Row) -> bool:
    return row != earlier and len(set(filter(None, row))) == count_filled(row) >= count_filled(earlier)


def _names_all(row: Row, columns: list[int]) -> bool:
    return all(at < len(row) and (is_label(row[at]) or YEAR.fullmatch(row[at])) for at in columns)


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


def is_units(row: Row, below: list[Row]) -> bool:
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
    """Say whether the first row is typed like the rest, wherever it is filled. Years and 1, 2, 3 may be names."""
    typed = []
    for cell, cells in zip(first, zip_longest(*rest, fillvalue=""), strict=False):
        sniffer = Sniffer(cells)
        misfits = sniffer.misfits
        if not cell or not sniffer.is_typed:
            continue
        sniffer.see([cell])
        if sniffer.misfits and not misfits:
            return False
        is_year_over_figures = YEAR.fullmatch(cell) and not all(map(YEAR.fullmatch, filter(None, cells)))
        if sniffer.misfits == misfits and not is_year_over_figures:
            typed.append(cell)
    counts = list(map(str, range(len(typed) + 1)))
    is_count = len(typed) > 1 and (typed == counts[1:] or (typed == counts[:-1] and not first[0]))
    return bool(typed) and not is_count
