"""A table's data rows, without its header, empty rows and footnotes, written as plain CSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

from goalgraph_workers.files.readers.document import Unreadable
from goalgraph_workers.files.tables.columns import Column, Sniffer, convert, is_label, unique_names
from goalgraph_workers.files.tables.grid import HEAD_ROWS, Grid, Row, count_filled, excerpt
from goalgraph_workers.files.tables.header import Header, extent, find_header
from goalgraph_workers.files.tables.notations import Notation

_CHUNK_ROWS = 5_000
_MAX_COLUMNS = 2_000
_MAX_FOOTNOTES = 10
_REMARK = re.compile(r"[(*#].*|\w+: .*|(\S+ ){5}.*")


@dataclass
class CleanTable:
    """What `write_clean` wrote."""

    columns: list[Column] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """What a model is told about the layout, by the kind of note."""
    types: dict[str, str] = field(default_factory=dict)
    """The types of the CSV file's columns: first `columns`, then the values of `typed`."""
    typed: dict[str, str] = field(default_factory=dict)
    """For a column of figures with stray words, the further column that holds the figures alone."""


def write_clean(path: str, grid: Grid, target: Path) -> CleanTable:
    """This goes through the rows twice, since a column's type is known only once all of its cells are."""
    body = _Body(path, grid)
    held_chunks = list(body.chunks()) if isinstance(grid.rows, list) else None
    sniffers = [Sniffer() for _ in body.header]
    filled: set[int] = set()
    for chunk in held_chunks or body.chunks():
        sniffers += [Sniffer() for _ in chunk[len(sniffers) :]]
        filled.update(at for at, cells in enumerate(chunk) if any(cells))
        for sniffer, cells in zip(sniffers, chunk, strict=False):
            sniffer.see(cells)
    header = body.header + [""] * (len(sniffers) - len(body.header))
    kept = [at for at, name in enumerate(header) if name or at in filled]
    names = unique_names(convert(None, [header[at] for at in kept]))
    clean, outputs = _decide_columns(dict(zip(kept, names, strict=True)), sniffers, grid.usual)
    clean.notes = body.notes
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for chunk in held_chunks or body.chunks():
            columns = (convert(notation, chunk[at]) if at < len(chunk) else () for at, notation in outputs)
            writer.writerows(zip_longest(*columns, fillvalue=""))
    return clean


def _decide_columns(
    names: dict[int, str], sniffers: list[Sniffer], usual: Notation | None
) -> tuple[CleanTable, list[tuple[int, Notation | None]]]:
    """The list says, for each column of the CSV file, which column of the grid it is, and in which notation."""
    proven = {sniffer.proven for sniffer in sniffers}
    clean = CleanTable()
    outputs: list[tuple[int, Notation | None]] = []
    with_stray_words = []
    for at, name in names.items():
        column, notation = sniffers[at].decide(name, proven, usual)
        if notation and sniffers[at].misfits:
            with_stray_words.append((at, notation, column))
            column = sniffers[at].as_text(name)
            notation = None
        clean.columns.append(column)
        clean.types[name] = column.type
        outputs.append((at, notation))
    for at, notation, column in with_stray_words:
        name = f"{column.name}  typed"  # No header has two spaces in a row.
        clean.typed[column.name] = name
        clean.types[name] = column.type
        outputs.append((at, notation))
    return clean, outputs


class _Body:
    def __init__(self, path: str, grid: Grid) -> None:
        self._path = path
        self._grid = grid
        head = list(islice(((at, row) for at, row in enumerate(grid.rows) if any(row)), HEAD_ROWS))
        if not head:
            raise Unreadable(path, "it is empty")
        number, row = head[0]
        header = Header(row, number + 1, {}) if grid.is_regular else find_header(head)
        self.header = header.names
        self.notes = grid.notes | header.notes
        self._start = header.data_start

    def chunks(self) -> Iterator[Sequence[Sequence[str]]]:
        """Yield the data by columns, some thousand rows at a time."""
        rows = self._rows()
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            yield list(zip_longest(*chunk, fillvalue=""))

    def _rows(self) -> Iterator[Row]:
        grid = self._grid
        # In a table of one column, nothing tells a footnote or a repeated header from data.
        may_have_strays = count_filled(self.header) > 1 and not grid.is_regular
        footnotes: list[Row] = []
        above = None
        is_after_gap = False
        for number, row in enumerate(islice(grid.rows, self._start, None), grid.top + self._start + 1):
            if not any(row):
                is_after_gap = above is not None
                continue
            if len(row) > len(self.header) or above is None:
                self._require_width(number, row)
            if may_have_strays:
                if row == self.header:
                    self.notes["repeat"] = f"rows that repeat the header, as row {number} does, are left out"
                    continue
                is_apart = is_after_gap or bool(footnotes)
                if above and len(footnotes) < _MAX_FOOTNOTES and _is_footnote(row, above, is_apart):
                    footnotes.append(row)
                    continue
                if is_after_gap and count_filled(row) > 1 and all(map(is_label, filter(None, row))):
                    self.notes.setdefault("gap", f"row {number} follows an empty row, and may begin another table")
            yield from footnotes  # More data follows them, so they are data too.
            yield row
            footnotes = []
            is_after_gap = False
            above = row
        if footnotes:
            self.notes["footnote"] = f"below the table stands {excerpt(footnotes[0])}"

    def _require_width(self, number: int, row: Row) -> None:
        if max(len(row), len(self.header)) > _MAX_COLUMNS:
            raise Unreadable(self._path, f"it has more than {_MAX_COLUMNS:,} columns; split it")
        if self._grid.is_delimited and any(row[len(self.header) :]):
            raise Unreadable(
                self._path,
                f"row {number} has {extent(row)} cells but the header has {len(self.header)}; "
                "put cells that hold the delimiter in quotation marks, or name every column",
            )


def _is_footnote(row: Row, above: Row, is_apart: bool) -> bool:
    """A footnote is one cell of words. It stands apart, stands where a figure should, or reads like a remark."""
    if count_filled(row) != 1:
        return False
    cell = next(filter(None, row))
    if " " not in cell or not is_label(cell):
        return False
    if is_apart:
        return True
    return bool(row[0]) and (above[0][:1].isdigit() or _REMARK.fullmatch(cell) is not None)
