"""CSV and its relatives, as rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from goalgraph_workers.files.readers import document_text
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, Unreadable, suffix_of
from goalgraph_workers.files.tables.columns import cell_of
from goalgraph_workers.files.tables.grid import Grid, Row
from goalgraph_workers.files.tables.notations import decimal_comma, decimal_point

_SAMPLE_CHARS = 200_000
_SAMPLE_ROWS = 100
_MAX_HELD_CHARS = 10_000_000
_DELIMITER_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))


@dataclass(frozen=True)
class _Rows:
    """The text is parsed anew for each pass, so that the rows need not all be in memory."""

    path: str
    encoded: bytes
    delimiter: str

    def __iter__(self) -> Iterator[Row]:
        has_ended = False

        def lines() -> Iterator[str]:
            nonlocal has_ended
            yield from io.TextIOWrapper(io.BytesIO(self.encoded), encoding="utf-8", newline="")
            has_ended = True

        for number, row in enumerate(csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True), 1):
            if has_ended:  # The reader looks past the last line only from within quotation marks.
                raise Unreadable(self.path, f"a quotation mark in row {number} is never closed; close it or remove it")
            yield list(map(cell_of, row))


def table_text(path: str, content: bytes) -> str:
    """Leave out the end mark of DOS, and the fence of a table that was copied from a chat."""
    text = document_text(path, content).rstrip("\x1a")
    if fenced := re.fullmatch(r"\s*```\w*(\n.*)```\s*", text, re.DOTALL):
        return fenced[1]
    return text


def read_delimited(path: str, content: bytes) -> Grid:
    text = table_text(path, content)
    if hint := _DELIMITER_HINT.match(text):
        delimiter = hint[1]
        text = "\n" + text[hint.end() :]  # The empty line keeps the numbers of the rows.
    else:
        delimiter = _find_delimiter(path, text[:_SAMPLE_CHARS])
    rows = _Rows(path, text.encode(), delimiter)
    # Where the comma parts the cells, the point marks decimals.
    usual = decimal_point if delimiter == "," else None
    if len(text) > _MAX_HELD_CHARS:
        return Grid(rows, usual, is_delimited=True)
    return Grid(list(rows), usual, is_delimited=True)


def _find_delimiter(path: str, sample: str) -> str:
    """Of two delimiters that fit equally well, the first one wins."""
    delimiters = "\t;,|" if suffix_of(path) in (".tsv", ".txt") else ";\t,|"
    delimiter = max(delimiters, key=lambda each: _fit(sample, each))
    if suffix_of(path) == ".txt" and not _is_table(sample, delimiter):
        raise Unreadable(path, "it is not a table, as its lines have no common delimiter; use read_file")
    return delimiter


def _is_table(sample: str, delimiter: str) -> bool:
    evenness, width = _fit(sample, delimiter)
    return evenness >= 0.6 and width > 1 and "\n" in sample.strip() and not _is_prose(sample, delimiter)


def _is_prose(sample: str, delimiter: str) -> bool:
    """Prose has commas too, but with a space after them, and it has lines that end a sentence."""
    is_spaced = sample.count(f"{delimiter} ") > sample.count(delimiter) / 2
    return delimiter in ",;" and is_spaced and re.search(r"(?m)[.!?]$", sample) is not None


def _fit(sample: str, delimiter: str) -> tuple[float, int]:
    """Say how evenly a delimiter cuts the rows, and into how many cells."""
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    rows = [row for row in islice(reader, _SAMPLE_ROWS) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:  # The table has one column.
        if delimiter == ",":
            return 0.3, 1
        if delimiter == ";" and _has_decimal_commas(sample, rows):
            return 1.0, 0
        return 0.3, 0
    width = max(widths, key=lambda each: (widths[each], each))
    evenness = (widths[width] + widths.total()) / 2 / len(rows)
    # Decimal commas cut the rows evenly too, but leave the true delimiter within the cells.
    first = next(row for row in rows if len(row) > 1)
    if delimiter == "," and any(";" in cell or "\t" in cell for cell in first):
        evenness -= 0.25
    return evenness, width


def _has_decimal_commas(sample: str, column: list[Row]) -> bool:
    has_bare_commas = re.search(r"(?m)^[^\"\n]*\d,\d", sample) is not None
    return has_bare_commas and all(decimal_comma(row[0]) for row in column[1:]) and "," not in column[0][0]
