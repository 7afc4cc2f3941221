"""A table's data rows and typed columns, with an account of each row that is left out."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import Annotated

from pydantic import Field, with_config
from typing_extensions import TypedDict

from goalgraph_shared.tables.columns import Column, Sniffer, convert, is_label, unique_names
from goalgraph_shared.tables.grid import HEAD_ROWS, Grid, MalformedTable, Row, count_filled, is_header
from goalgraph_shared.tables.header import NumberedRows, extent, find_header, is_units
from goalgraph_shared.tables.notations import Notation
from goalgraph_shared.text import shorten

Chunk = tuple[Sequence[int], list[Sequence[str]]]
"""The numbers of some rows, and their cells by column."""

TOTAL_LABEL = r"(?is)^((grand )?totals?(:.*)?|sum(me)?:?|gesamt:?|.*\bsub[- ]?totals?\b.*)$"
_CHUNK_ROWS = 5_000
_MAX_COLUMNS = 2_000
_MAX_FOOTNOTES = 10
_MAX_MENTIONS = 5
_SHOWN_ROWS = 5
_REMARK = re.compile(r"[(*#].*|\w+: .*")


# What a caller knows better than any guess. Rows count from 1, as in a spreadsheet, and a `header_row` of 0 means none.
# This is no docstring, since that would stand in each prompt that offers a table tool.
@with_config(extra="forbid")
class Layout(TypedDict, total=False):
    header_row: Annotated[int, Field(ge=0)]
    skip_rows: list[int]


class Mentions:
    """The rows that a note is about. It names the first few, and counts the rest."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[str] = []

    def add(self, number: int, cells: Sequence[str]) -> None:
        self.count += 1
        if self.count <= _MAX_MENTIONS:
            self._first.append(f"row {number} {shorten(' '.join(filter(None, cells)), 50)!r}")

    def __str__(self) -> str:
        if self.count > _MAX_MENTIONS:
            return f"{', '.join(self._first)} and {self.count - _MAX_MENTIONS:,} more"
        return ", ".join(self._first)


class Body:
    """Raises `MalformedTable`. The notes and `ends` are whole once the rows have been gone through."""

    def __init__(self, grid: Grid, layout: Layout) -> None:
        self._grid = grid
        self._skipped = set(layout.get("skip_rows", ()))
        self._may_guess = not grid.is_regular and "skip_rows" not in layout
        self.notes = dict(grid.notes)
        self.ends: dict[int, Row] = {}
        """The first and last rows as they stand, by their numbers."""
        self.header, self._header_rows = self._find_header(layout.get("header_row"))
        if not self.header:
            self.notes["header"] = "it has no header, so its columns are numbered"
        elif len(self._header_rows) > 1:
            self.notes["header"] = f"its header has the rows {self._header_rows[0]} to {self._header_rows[-1]}"
        self._head = self._rows_from(self._header_rows.stop)
        self._width = len(self.header) or max((len(row) for _, row in self._head), default=0)

    def columns(self) -> dict[int, tuple[Column, Notation | None]]:
        """Decide each column's type from all of its cells. The keys are the columns' places in a row."""
        sniffers: dict[int, Sniffer] = defaultdict(Sniffer)
        kept = {at for at, name in enumerate(self.header) if name}
        for _, chunk in self.chunks():
            for at, cells in enumerate(chunk):
                sniffers[at].see(cells)
                if any(cells):
                    kept.add(at)
        header = dict(enumerate(convert(None, self.header)))
        names = zip(sorted(kept), unique_names(header.get(at, "") for at in sorted(kept)), strict=True)
        proven = {sniffer.proven for sniffer in sniffers.values()}
        return {at: sniffers[at].decide(name, proven, self._grid.usual) for at, name in names}

    def chunks(self) -> Iterator[Chunk]:
        """Yield the data some thousand rows at a time."""
        data = self._data()
        while chunk := list(islice(data, _CHUNK_ROWS)):
            numbers, rows = zip(*chunk, strict=True)
            yield numbers, list(zip_longest(*rows, fillvalue=""))

    def _filled_rows(self) -> Iterator[tuple[int, Row]]:
        return ((number, row) for number, row in enumerate(self._grid.rows, self._grid.top + 1) if any(row))

    def _rows_from(self, start: int) -> NumberedRows:
        rows = (each for each in self._filled_rows() if each[0] >= start and each[0] not in self._skipped)
        return list(islice(rows, HEAD_ROWS))

    def _find_header(self, given: int | None) -> tuple[Row, range]:
        head = self._rows_from(given or self._grid.preamble_end + 1)
        if given and given not in dict(head):
            raise MalformedTable(f"it has no row {given} to take as the header; rows count from 1, empty ones too")
        if not head:
            raise MalformedTable("it is empty")
        number, row = head[0]
        if given == 0:
            return [], range(0)
        if given or self._grid.is_regular:
            return row, range(number, number + 1)
        return find_header(head)

    def _data(self) -> Iterator[tuple[int, Row]]:
        left_out: dict[str, Mentions] = defaultdict(Mentions)
        last_rows: deque[tuple[int, Row]] = deque(maxlen=_SHOWN_ROWS)
        footnotes: NumberedRows = []
        above: tuple[int, Row] | None = None
        is_keyed = True  # Every data row so far has its first cell.
        for number, row in self._filled_rows():
            last_rows.append((number, row))
            if number in self._header_rows:
                continue
            if reason := self._why_left_out(number, row):
                left_out[reason].add(number, row)
                continue
            if len(row) > self._width or above is None:
                self._require_width(number, row)
            if self._may_guess and count_filled(self.header) != 1:  # In one column, nothing tells a note from data.
                is_apart = above is not None and (bool(footnotes) or number > last_rows[-2][0] + 1)
                if above and len(footnotes) < _MAX_FOOTNOTES and _is_footnote(row, above[1], is_apart, is_keyed):
                    footnotes.append((number, row))
                    continue
                if is_apart and count_filled(row) > 1 and all(map(is_label, filter(None, row))):
                    self.notes.setdefault("gap", f"row {number} follows a gap, and may begin another table")
                if above is None and self._may_be_header(row):
                    self.notes["gap"] = f"row {number} has words where others have figures, and may be no data"
            yield from footnotes  # More data follows them, so they are data too.
            footnotes = []
            above = (number, row)
            is_keyed = is_keyed and bool(row[0])
            yield above
        for number, row in footnotes:
            left_out["as notes below the table"].add(number, row)
        if left_out:
            self.notes["left out"] = "; ".join(f"left out {reason}: {rows}" for reason, rows in left_out.items())
        if not self._grid.is_regular:
            self.ends = dict([*islice(self._filled_rows(), _SHOWN_ROWS), *self._head[:1], *last_rows])

    def _why_left_out(self, number: int, row: Row) -> str | None:
        if number in self._skipped:
            return "as asked"
        if number < self._header_rows.start:
            return "above the table"
        if not self._may_guess or not self.header:
            return None
        if number == self._head[0][0] and is_units(row, [below for _, below in self._head[1:]]):
            return "as units"
        if row[0] in ("", self.header[0]) and _repeats(row, self.header):
            return "as repeats of the header"
        return None

    def _may_be_header(self, row: Row) -> bool:
        return count_filled(row) > 1 and is_header(row, [below for _, below in self._head[1:]])

    def _require_width(self, number: int, row: Row) -> None:
        if max(len(row), self._width) > _MAX_COLUMNS:
            raise MalformedTable(f"it has more than {_MAX_COLUMNS:,} columns; split it")
        if self._grid.is_delimited and any(row[self._width :]):
            raise MalformedTable(
                f"row {number} has {extent(row)} cells but the header has {self._width}; "
                "put cells that hold the delimiter in quotation marks, or name every column"
            )


def _repeats(row: Row, header: Row) -> bool:
    """A repeat of the header may leave some of its names out."""
    are_names = all(cell in ("", name) for cell, name in zip_longest(row, header, fillvalue=""))
    return are_names and count_filled(row) > 1 and any(map(is_label, row))


def _is_footnote(row: Row, above: Row, is_apart: bool, is_keyed: bool) -> bool:
    """A footnote has only words. It lacks the key of a row, stands apart, or is a remark among names or figures."""
    cells = list(filter(None, row))
    lacks_key = is_keyed and not row[0]
    if (len(cells) > 1 and not lacks_key) or not all(map(is_label, cells)):
        return False
    has_figures = not all(map(is_label, filter(None, above)))
    if lacks_key and has_figures and len(cells) < count_filled(above):
        return True
    if len(cells) > 1 or " " not in cells[0]:
        return False
    is_sentence_among_names = has_figures and above[0].count(" ") < 3 and row[0].count(" ") >= 5
    is_remark = is_sentence_among_names or _REMARK.fullmatch(row[0]) is not None
    return is_apart or is_remark or (bool(row[0]) and above[0][:1].isdigit())
