"""Finding the table in a sheet of cells: under its titles, around empty rows and above its footnotes."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import Unreadable
from goalgraph_workers.files.tables.columns import Column, Profile, convert, unique_names
from goalgraph_workers.files.tables.notations import UNIT, Notation

Row = list[str]

_HEAD_ROWS = 60
_CHUNK_ROWS = 5_000
_MAX_COLUMNS = 2_000
_MAX_FOOTNOTES = 5
_UNIT_ALONE = re.compile(rf"{UNIT.pattern}|[(\[]\D{{1,10}}[)\]]")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?|gesamt", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    rows: Callable[[], Iterator[Row]]
    """Called for each pass, so that the rows need not all be in memory."""
    usual: Notation | None = None
    """The notation of numbers to assume where the cells do not show it."""
    is_delimited: bool = False
    is_regular: bool = False
    """The first row is known to be the header, and all others to be data."""


def write_clean(path: str, grid: Grid, target: Path) -> tuple[list[Column], dict[str, str]]:
    """Write the data rows as plain CSV. Returns the columns, and notes for the reader by their kind."""
    layout = _Layout(path, grid)
    profiles: list[Profile] = []
    rows = layout.data()
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        profiles += [Profile() for _ in range(max(map(len, chunk)) - len(profiles))]
        for at, profile in enumerate(profiles):
            profile.see(dict.fromkeys(row[at] for row in chunk if at < len(row)))
    width = max(len(layout.header), len(profiles))
    profiles += [Profile() for _ in range(width - len(profiles))]
    header = layout.header + [""] * (width - len(layout.header))
    kept = [at for at in range(width) if header[at] or at in layout.filled]
    proven = {profile.proven for profile in profiles}
    names = unique_names(convert(None, header[at]) for at in kept)
    decided = {at: profiles[at].decide(name, proven, grid.usual) for at, name in zip(kept, names, strict=True)}
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
            [convert(notation, row[at]) if at < len(row) else "" for at, (_, notation) in decided.items()]
            for row in layout.data()
        )
    return [column for column, _ in decided.values()], layout.notes


class _Layout:
    def __init__(self, path: str, grid: Grid) -> None:
        self._path, self._grid = path, grid
        self.notes: dict[str, str] = {}
        self.filled: set[int] = set()
        head = list(islice(((at, row) for at, row in enumerate(grid.rows()) if any(row)), _HEAD_ROWS))
        if not head:
            raise Unreadable(path, "it is empty")
        titles = 0 if grid.is_regular else _count_titles(head)
        if titles:
            self.notes["title"] = f"above the header stands {_excerpt(head[0][1])}"
        at, self.header = head[titles]
        self._start = at + 1
        below = [] if grid.is_regular else head[titles + 1 :]
        if below and all(_UNIT_ALONE.fullmatch(cell) for cell in below[0][1] if cell):
            self._start = below[0][0] + 1
            self.notes["units"] = f"a row of units is left out: {_excerpt(below[0][1])}"
        elif _is_data(self.header, [row for _, row in below]):
            self._start, self.header = at, [""] * len(self.header)
            self.notes["header"] = "it has no header, so its columns are numbered"

    def data(self) -> Iterator[Row]:
        held: list[Row] = []
        is_after_gap, has_data, is_wide = False, False, sum(map(bool, self.header)) > 1
        for number, row in enumerate(islice(self._grid.rows(), self._start, None), self._start + 1):
            if not any(row):
                is_after_gap = has_data and not self._grid.is_regular
                continue
            self._require_width(number, row)
            if not self.filled.issuperset(range(len(row))):
                self.filled.update(at for at, cell in enumerate(row) if cell)
            if is_wide and row == self.header:
                self.notes["repeat"] = f"row {number} repeats the header; leave such rows out of sums and counts"
            first = next(filter(None, row))
            if is_after_gap and is_wide and sum(map(bool, row)) == 1 and " " in first and len(held) < _MAX_FOOTNOTES:
                held.append(row)  # A footnote, unless more data follows.
                continue
            if has_data and _TOTAL.fullmatch(first) and not self._grid.is_regular:
                self.notes["total"] = f"the row {first!r} looks like a total; leave it out of sums and counts"
            yield from held
            yield row
            held, is_after_gap, has_data = [], False, True
        if held:
            self.notes["footnote"] = f"below the table stands {_excerpt(held[0])}"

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
        cells = [row[at] for row in rest if at < len(row) and row[at]]
        profile = Profile()
        profile.see(cells)
        if cells and profile.fitting:
            profile.see([cell])
            if not cell or not profile.fitting:
                return False
            typed.append(cell)
    is_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in typed)
    is_count = len(typed) > 1 and typed == [str(number + 1) for number in range(len(typed))]
    return not is_years and not is_count


def _extent(row: Row) -> int:
    return max(at for at, cell in enumerate(row, 1) if cell)


def _excerpt(row: Row) -> str:
    return repr(shorten(" ".join(filter(None, row)), 100))
