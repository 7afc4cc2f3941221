"""CSV and its relatives, as rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from goalgraph_shared.tables.columns import cell_of
from goalgraph_shared.tables.grid import Grid, MalformedTable, Row
from goalgraph_shared.tables.notations import decimal_comma, decimal_point

_SAMPLE_CHARS = 200_000
_SAMPLE_ROWS = 100
_MAX_HELD_BYTES = 10_000_000
_MAX_CELL_CHARS = 100_000_000
_DELIMITER_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))


class Delimited:
    """The text is parsed anew for each pass, so that the rows need not all be in memory."""

    def __init__(self, text: str, suffix: str) -> None:
        if hint := _DELIMITER_HINT.match(text):
            self._delimiter = hint[1]
            text = "\n" + text[hint.end() :]  # The empty line keeps the numbers of the rows.
        else:
            self._delimiter = _find_delimiter(suffix, text[:_SAMPLE_CHARS])
        self._encoded = text.encode()

    def __iter__(self) -> Iterator[Row]:
        return (row for _, row in self.with_lines())

    def with_lines(self) -> Iterator[tuple[int, Row]]:
        """Yield each row with the number of its last line, since a cell may have several."""
        has_ended = False

        def lines() -> Iterator[str]:
            nonlocal has_ended
            yield from io.TextIOWrapper(io.BytesIO(self._encoded), encoding="utf-8", newline="")
            has_ended = True

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        for number, row in enumerate(reader, 1):
            if has_ended:  # The reader looks past the last line only from within quotation marks.
                raise MalformedTable(f"a quotation mark in row {number} is never closed; close it or remove it")
            yield reader.line_num, list(map(cell_of, row))

    def grid(self) -> Grid:
        # Where the comma parts the cells, the point marks decimals.
        usual = decimal_point if self._delimiter == "," else None
        if len(self._encoded) > _MAX_HELD_BYTES:
            return Grid(self, usual, is_delimited=True)
        return Grid(list(self), usual, is_delimited=True)


def unwrapped(text: str) -> str:
    """Leave out the end mark of DOS, and the fence of a table that was copied from a chat."""
    text = text.rstrip("\x1a")
    if fenced := re.fullmatch(r"\s*```\w*(\n.*)```\s*", text, re.DOTALL):
        return fenced[1]
    return text


def _find_delimiter(suffix: str, sample: str) -> str:
    """Of two delimiters that fit equally well, the first one wins."""
    delimiters = "\t;,|" if suffix in (".tsv", ".txt") else ";\t,|"
    delimiter = max(delimiters, key=lambda each: _fit(sample, each))
    if suffix == ".txt" and not _is_table(sample, delimiter):
        raise MalformedTable("it is not a table, as its lines have no common delimiter; use read_file")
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
