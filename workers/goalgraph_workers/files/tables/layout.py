"""Finding the table in its cells: under its titles and header, around empty rows and above its footnotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest
from pathlib import Path

from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import Unreadable
from goalgraph_workers.files.tables.columns import Column, Profile, convert, is_label, unique_names
from goalgraph_workers.files.tables.grid import HEAD_ROWS, Covered, Grid, Row, excerpt, is_header, typed_columns
from goalgraph_workers.files.tables.notations import UNIT, Notation

_CHUNK_ROWS = 5_000
_MAX_COLUMNS = 2_000
_MAX_FOOTNOTES = 10
_MAX_PREAMBLE_ROWS = 12
_UNIT_ALONE = re.compile(rf"{UNIT.pattern}|[(\[]\D{{1,10}}[)\]]|-{{2,}}")
_REMARK = re.compile(r"[(*#].*|\w+: .*|(\S+ ){5}.*")


@dataclass
class Written:
    columns: list[Column] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """For the reader, by their kind."""
    types: dict[str, str] = field(default_factory=dict)
    """Of the columns of the CSV file: first `columns`, then the values of `typed`."""
    typed: dict[str, str] = field(default_factory=dict)


def write_clean(path: str, grid: Grid, target: Path) -> Written:
    """Write the data rows as plain CSV."""
    layout = _Layout(path, grid)
    chunks = list(layout.chunks()) if isinstance(grid.rows, list) else None
    profiles, filled = [Profile() for _ in layout.header], set[int]()
    for chunk in chunks or layout.chunks():
        profiles += [Profile() for _ in chunk[len(profiles) :]]
        filled.update(at for at, cells in enumerate(chunk) if any(cells))
        for profile, cells in zip(profiles, chunk, strict=False):
            profile.see(cells)
    header = layout.header + [""] * (len(profiles) - len(layout.header))
    kept = [at for at, name in enumerate(header) if name or at in filled]
    proven = {profile.proven for profile in profiles}
    written = Written(notes=layout.notes)
    outputs: list[tuple[int, Notation | None]] = []
    further: list[tuple[int, Notation, Column]] = []
    for at, name in zip(kept, unique_names(convert(None, [header[at] for at in kept])), strict=True):
        column, notation = profiles[at].decide(name, proven, grid.usual)
        if notation and profiles[at].misfits:
            further.append((at, notation, column))
            column, notation = profiles[at].as_text(name), None
        written.columns.append(column)
        written.types[name] = column.type
        outputs.append((at, notation))
    for at, notation, column in further:
        written.typed[column.name] = name = f"{column.name}  typed"  # No header has two spaces in a row.
        written.types[name] = column.type
        outputs.append((at, notation))
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for chunk in chunks or layout.chunks():
            columns = (convert(notation, chunk[at]) if at < len(chunk) else () for at, notation in outputs)
            writer.writerows(zip_longest(*columns, fillvalue=""))
    return written


class _Layout:
    def __init__(self, path: str, grid: Grid) -> None:
        self._path, self._grid = path, grid
        self.notes = dict(grid.notes)
        head = list(islice(((at, row) for at, row in enumerate(grid.rows) if any(row)), HEAD_ROWS))
        if not head:
            raise Unreadable(path, "it is empty")
        last, self.header = head[0]
        if not grid.is_regular:
            last = self._find_header(head)
        self._start = last + 1

    def _find_header(self, head: list[tuple[int, Row]]) -> int:
        """Returns the number of the last row above the data."""
        rows = [row for _, row in head]
        first = last = _after_pairs(rows, _count_titles(head))
        while first and head[first - 1][0] == head[first][0] - 1 and _groups(rows[first - 1], rows[first]):
            first -= 1
        while (
            last + 2 < len(rows) and _groups(rows[last], rows[last + 1]) and is_header(rows[last + 1], rows[last + 2 :])
        ):
            last += 1
        if first:
            self.notes["title"] = f"above the header stands {excerpt(rows[0])}"
        self.header, below = _joined(rows[first : last + 1]), rows[last + 1 :]
        if last > first:
            self.notes["header"] = f"its header has {last - first + 1} rows: {shorten(', '.join(self.header), 300)}"
            if len(set(filter(None, rows[last]))) == sum(map(bool, self.header)):
                self.header = rows[last]  # It tells the columns apart by itself.
        if below and _is_units(below[0], below[1:]):
            self.notes["units"] = f"a row of units is left out: {excerpt(below[0])}"
            return head[last + 1][0]
        if last == first and _is_data(self.header, below):
            self.header = [""] * len(self.header)
            self.notes["header"] = "it has no header, so its columns are numbered"
            return head[first][0] - 1
        return head[last][0]

    def chunks(self) -> Iterator[Sequence[Sequence[str]]]:
        """The data, some thousand rows at a time, by columns."""
        rows = self._data()
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            yield list(zip_longest(*chunk, fillvalue=""))

    def _data(self) -> Iterator[Row]:
        held: list[Row] = []
        grid, above = self._grid, None
        is_after_gap, is_loose = False, sum(map(bool, self.header)) > 1 and not grid.is_regular
        for number, row in enumerate(islice(grid.rows, self._start, None), grid.top + self._start + 1):
            if not (cells := len(row) - row.count("")):
                is_after_gap = above is not None
                continue
            if len(row) > len(self.header) or above is None:
                self._require_width(number, row)
            if is_loose and row == self.header:
                self.notes["repeat"] = f"rows that repeat the header, as row {number} does, are left out"
            elif (
                is_loose
                and above
                and cells == 1
                and len(held) < _MAX_FOOTNOTES
                and _is_footnote(row, above, is_after_gap or bool(held))
            ):
                held.append(row)  # Unless more data follows.
            else:
                if is_after_gap and is_loose and cells > 1 and all(map(is_label, filter(None, row))):
                    self.notes.setdefault("gap", f"row {number} follows an empty row, and may begin another table")
                yield from held
                yield row
                held, is_after_gap, above = [], False, row
        if held:
            self.notes["footnote"] = f"below the table stands {excerpt(held[0])}"

    def _require_width(self, number: int, row: Row) -> None:
        if max(len(row), len(self.header)) > _MAX_COLUMNS:
            raise Unreadable(self._path, f"it has more than {_MAX_COLUMNS:,} columns; split it")
        if self._grid.is_delimited and any(row[len(self.header) :]):
            raise Unreadable(
                self._path,
                f"row {number} has {_extent(row)} cells but the header has {len(self.header)}; "
                "put cells that hold the delimiter in quotation marks, or name every column",
            )


def _count_titles(head: list[tuple[int, Row]]) -> int:
    """Titles, and lines such as `Exported:, 3 May`, are the rows that stop short of the table's width."""
    extents = Counter(_extent(row) for _, row in head if sum(map(bool, row)) > 1)
    width = max(extents, key=lambda each: (extents[each], each), default=0)
    for count, ((at, row), (next_at, below)) in enumerate(pairwise(head)):
        cells = [cell for cell in row if cell]
        if _extent(row) >= width:
            if len(cells) > 1 or width <= 2:
                return count
        elif len(cells) > max(1, width / 2) and not cells[0].endswith(":"):
            has_figures = any(cell[:1].isdigit() for cell in below)
            # A header with unnamed columns at its end, unless it is a title that holds the delimiter.
            is_header = len(row) >= width and next_at == at + 1 and not any(cell[0].isdigit() for cell in cells)
            if has_figures or is_header:
                return count
    return len(head) - 1 if width else 0


def _is_data(first: Row, rest: list[Row]) -> bool:
    """Whether the first row has a number or a date wherever the rest has. Years and 1, 2, 3 are names."""
    typed = []
    for at, cell in enumerate(first):
        profile = Profile(row[at] for row in rest if at < len(row))
        if profile.fits and not profile.misfits:
            profile.see([cell])
            if not cell or profile.misfits:
                return False
            typed.append(cell)
    is_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in typed)
    is_count = len(typed) > 1 and typed == [str(number + 1) for number in range(len(typed))]
    return not is_years and not is_count


def _extent(row: Row) -> int:
    return max(at for at, cell in enumerate(row, 1) if cell)


def _after_pairs(rows: list[Row], first: int) -> int:
    """Lines such as `Account, 1234` are as wide as a table of two columns, whose header then comes later."""
    if _extent(rows[first]) != 2:
        return first
    for at in range(first + 1, min(first + _MAX_PREAMBLE_ROWS, len(rows) - 1)):
        if len(typed_columns(rows[at + 1 : at + 2])) == 2:
            is_named = _extent(rows[at]) == 2 and all(map(is_label, rows[at][:2]))
            has_keys = all(is_label(row[0]) for row in rows[first:at]) and 0 in typed_columns(rows[at + 1 :])
            return at if is_named and has_keys and (at > first + 1 or not is_label(rows[first][1])) else first
    return first


def _groups(upper: Row, lower: Row) -> bool:
    """Whether the upper row names groups of columns, as `Sales` over `Q1` and `Q2`."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    names = [name for _, name in pairs if name]
    spans = [after for (group, _), (after, name) in pairwise(pairs) if group and not after and name]
    if not spans or (sum(map(bool, upper)) == 1 and next(pair for pair in pairs if any(pair))[0]):
        return False  # A title begins at the left edge.
    if next(filter(None, upper)).endswith(":"):
        return False
    is_merged = any(isinstance(each, Covered) for each in spans)
    is_shared = any(group and name in ("", group) for group, name in pairs)
    return is_merged or is_shared or len(set(names)) < len(names)


def _joined(rows: list[Row]) -> Row:
    """A group's name goes on to the right until the next. Where cells are merged, it goes as far as they do."""
    columns = list(zip_longest(*rows, fillvalue=""))
    levels: list[Row] = []
    for row in zip(*columns, strict=True):
        has_merges, names = any(isinstance(cell, Covered) for cell in row), [""]
        for cell, column in zip(row, columns, strict=True):
            goes_on = len(levels) < len(rows) - 1 and (isinstance(cell, Covered) or (column[-1] and not has_merges))
            names.append(cell or (names[-1] if goes_on else ""))
        levels.append(names[1:])
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]


def _is_units(row: Row, below: list[Row]) -> bool:
    """Signs and brackets alone, or short words that stand only over figures."""
    cells = {at: cell for at, cell in enumerate(row) if cell}
    if all(map(_UNIT_ALONE.fullmatch, cells.values())):
        return True
    if re.fullmatch("(?i)units?:?|einheit", row[0]):
        del cells[0]
    is_short = all(
        len(cell) <= 12 and (is_label(cell) or cell == "-") and not cell[0].isdigit() for cell in cells.values()
    )
    return is_short and len(row) > 1 and cells.keys() <= set(typed_columns(below))


def _is_footnote(row: Row, above: Row, is_apart: bool) -> bool:
    """Of a row with one cell: it stands apart, reads like a remark, or is words where a figure should be."""
    at, cell = next((at, cell) for at, cell in enumerate(row) if cell)
    is_misplaced = at == 0 and above[0][:1].isdigit()
    return " " in cell and is_label(cell) and (is_apart or is_misplaced or (at == 0 and bool(_REMARK.fullmatch(cell))))
