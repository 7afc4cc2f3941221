"""Excel workbooks, as rows of values and as text."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook

from goalgraph_workers.files.readers.document import Document, Unreadable, office_archive, table_row

_MAX_CELLS = 5_000_000
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")

warnings.filterwarnings("ignore", module="openpyxl")


def read(path: str, content: bytes) -> Document:
    return Document.of(
        (f"sheet {name}", "\n".join([f"# {name}", *(table_row(map(_text, row)) for row in rows if row)]))
        for name, rows in sheets(path, content).items()
    )


def sheets(path: str, content: bytes) -> dict[str, list[list[Any]]]:
    """The sheets that hold anything. A formula gives its saved value, or its own text if it has none."""
    archive = office_archive(path, content)
    found = _values(path, content, computed=True)
    if any(_UNCOMPUTED.search(archive.read(name)) for name in archive.namelist() if "worksheets/" in name):
        for name, rows in _values(path, content, computed=False).items():
            for row, formulas in zip(found[name], rows, strict=True):
                row[:] = [formula if value is None else value for value, formula in zip(row, formulas, strict=True)]
    for rows in found.values():
        for row in rows:
            while row and row[-1] in (None, ""):
                row.pop()
    return {name: rows for name, rows in found.items() if any(rows)}


def _values(path: str, content: bytes, *, computed: bool) -> dict[str, list[list[Any]]]:
    cells = 0

    def rows(sheet: Any) -> Iterator[list[Any]]:
        nonlocal cells
        sheet.reset_dimensions()  # Many programs write a wrong size.
        for row in sheet.iter_rows():
            if (cells := cells + len(row)) > _MAX_CELLS:
                raise Unreadable(path, f"it has more than {_MAX_CELLS:,} cells; save it as CSV or Parquet")
            yield [_value(cell) for cell in row]

    workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=computed, keep_links=False)
    return {sheet.title: list(rows(sheet)) for sheet in workbook.worksheets}


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None and cell.data_type == "str":
        return ""  # A formula whose result is empty text.
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if type(value) is float:
        value = float(f"{value:.15g}")  # As many digits as Excel shows.
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # A code that is shown with leading zeros.
    return value


def _text(value: Any) -> str:
    return "" if value is None else str(value)
