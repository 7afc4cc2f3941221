"""CSV and its relatives, as rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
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
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))


@dataclass(frozen=True)
class _Again:
    """Parses anew for each pass, so that the rows need not all be in memory."""

    rows: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        return self.rows()


def table_text(path: str, content: bytes) -> str:
    """Without the end mark of DOS, or the fence of a table that was copied from a chat."""
    text = document_text(path, content).rstrip("\x1a")
    fenced = re.fullmatch(r"\s*```\w*(\n.*)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def read_delimited(path: str, content: bytes) -> Grid:
    text = table_text(path, content)
    if hint := _HINT.match(text):
        text, delimiter = "\n" + text[hint.end() :], hint[1]
    else:
        delimiters = "\t;,|" if suffix_of(path) in (".tsv", ".txt") else ";\t,|"
        sample = text[:_SAMPLE_CHARS]
        delimiter = max(delimiters, key=lambda each: _fit(sample, each))
        if suffix_of(path) == ".txt" and not _is_table(sample, delimiter):
            raise Unreadable(path, "it is not a table, as its lines have no common delimiter; use read_file")
    encoded = text.encode()

    def rows() -> Iterator[list[str]]:
        has_ended = False

        def lines() -> Iterator[str]:
            nonlocal has_ended
            yield from io.TextIOWrapper(io.BytesIO(encoded), encoding="utf-8", newline="")
            has_ended = True

        for number, row in enumerate(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1):
            if has_ended:
                raise Unreadable(path, f"a quotation mark in row {number} is never closed; close it or remove it")
            yield list(map(cell_of, row))

    # Where the comma parts the cells, the point marks decimals.
    return Grid(
        list(rows()) if len(text) <= _MAX_HELD_CHARS else _Again(rows),
        usual=decimal_point if delimiter == "," else None,
        is_delimited=True,
    )


def _is_table(sample: str, delimiter: str) -> bool:
    """Prose has commas too, but not as many in each line, and with a space after them."""
    is_prose = (
        delimiter in ",;"
        and sample.count(f"{delimiter} ") > sample.count(delimiter) / 2
        and re.search(r"(?m)[.!?]$", sample)
    )
    evenness, width = _fit(sample, delimiter)
    return evenness >= 0.6 and width > 1 and "\n" in sample.strip() and not is_prose


def _fit(sample: str, delimiter: str) -> tuple[float, int]:
    """How evenly a delimiter cuts the rows, and into how many cells."""
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    rows = [row for row in islice(reader, _SAMPLE_ROWS) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        # One column. Its commas may be decimal ones, which only a semicolon leaves whole.
        is_numbers = delimiter == ";" and all(decimal_comma(row[0]) for row in rows[1:])
        has_bare_commas = re.search(r"(?m)^[^\"\n]*\d,\d", sample) is not None
        return (1.0 if is_numbers and has_bare_commas and "," not in rows[0][0] else 0.3), int(delimiter == ",")
    width, count = max(widths.items(), key=lambda each: (each[1], each[0]))
    # Decimal commas cut the rows evenly too, but leave the header whole.
    first = next(row for row in rows if len(row) > 1)
    is_cut_within = delimiter == "," and any(";" in cell or "\t" in cell for cell in first)
    return (count + widths.total()) / 2 / len(rows) - 0.25 * is_cut_within, width
