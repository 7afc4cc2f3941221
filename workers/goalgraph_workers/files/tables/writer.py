"""Rows as a CSV or Excel file, in which text stays text."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from goalgraph_shared.jsondata import as_text
from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.files.readers.document import suffix_of

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_ISO_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_CHARS = 32_767
_MAX_EXACT_INTEGER = 10**15


def table_bytes(path: str, rows: Sequence[dict[str, Any] | list[Any] | None]) -> bytes:
    suffix = suffix_of(path)
    if suffix == ".xlsx":
        return _workbook(_grid(rows))
    if suffix not in _DELIMITERS:
        raise ToolError(f"{path!r} must end in .csv, .tsv or .xlsx")
    text = io.StringIO()
    writer = csv.writer(text, delimiter=_DELIMITERS[suffix], lineterminator="\n")
    writer.writerows(map(_csv_cell, row) for row in _grid(rows))
    return text.getvalue().encode()


def _grid(rows: Sequence[dict[str, Any] | list[Any] | None]) -> list[list[Any]]:
    """A null row is what a task that failed leaves in a `for_each`."""
    records = [row for row in rows if isinstance(row, dict)]
    lists = [row for row in rows if isinstance(row, list)]
    if not records:
        return lists
    if lists:
        raise ToolError("the rows mix objects and lists; give an object for each row")
    names = list(dict.fromkeys(name for record in records for name in record))
    return [names, *([record.get(name) for name in names] for record in records)]


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return as_text(value)
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    # An apostrophe is the only mark that CSV has to keep a spreadsheet from running a cell.
    if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{text}"
    return text


def _workbook(grid: list[list[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    if len(grid) > _MAX_SHEET_ROWS or max(map(len, grid), default=0) > _MAX_SHEET_COLUMNS:
        raise ToolError("the table is larger than an Excel sheet; write it as .csv")
    values = [[_excel_value(value) for value in row] for row in grid]
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    header = next(iter(grid), [])
    for at in range(len(header)):
        longest = max(len(str(row[at])) for row in values[:200] if at < len(row))
        sheet.column_dimensions[get_column_letter(at + 1)].width = min(60, longest + 3)
    for number, row in enumerate(values):
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # Otherwise text that begins with "=" would be a formula.
            if number == 0:
                cell.font = Font(name="Calibri", size=11, bold=True)
        sheet.append(cells)
    saved = io.BytesIO()
    workbook.save(saved)
    return without_times(saved)


def _excel_value(value: Any) -> Any:
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < _MAX_EXACT_INTEGER):
        return value
    text = xml_safe(as_text(value))
    if len(text) > _MAX_CELL_CHARS:
        raise ToolError(f"a cell has {len(text):,} characters, and Excel holds {_MAX_CELL_CHARS:,}; write it as .csv")
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    return text


def xml_safe(text: str) -> str:
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)


def without_times(saved: io.BytesIO) -> bytes:
    """The same content must give the same bytes, or a repeat would look like a change."""
    result = io.BytesIO()
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == "docProps/core.xml":
                content = re.sub(rb"<dcterms:(created|modified)\b.*?</dcterms:\1>", b"", content)
            target.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return result.getvalue()
