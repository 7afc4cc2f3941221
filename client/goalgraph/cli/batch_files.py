"""Reading the rows of a CSV or JSON Lines file, for a batch. A CSV file is read as the table tools read it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from goalgraph.cli.submissions import typed_input
from goalgraph.cli.terminal import note
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.tables.body import TOTAL_LABEL, Body
from goalgraph_shared.tables.columns import NUMERIC, Column, convert
from goalgraph_shared.tables.delimited import Delimited, unwrapped
from goalgraph_shared.tables.grid import MalformedTable, split
from goalgraph_shared.text import WORLDWIDE, decode_text, encoding_note

Row = dict[str, Any]

_SAVE_PLAINLY = "write numbers as 1234.5 and dates as 2024-01-31"


class Cell(str):
    """A cell's text, with what its column makes of it."""

    place: str
    column: Column
    value: str
    """The number, date or truth value in plain notation. It is empty if the cell is none of its column's type."""


def is_csv(file: Path) -> bool:
    return file.suffix.lower() in (".csv", ".tsv")


def read_rows(file: Path) -> dict[int, Row]:
    """Return the rows by the numbers of their lines."""
    if not is_csv(file) and file.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InvalidInput(f"{file} is neither CSV nor JSON Lines; save it as .csv or .jsonl")
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None
    if encoding := encoding_note(content):
        note(f"warning: {file}: {encoding}")
    text = unwrapped(decode_text(content, WORLDWIDE))
    try:
        rows = dict(_csv_rows(file, text) if is_csv(file) else _json_rows(file, text))
    except MalformedTable as error:
        raise InvalidInput(f"{file}: {error}") from None
    if not rows:
        raise InvalidInput(f"{file} has no rows")
    if is_csv(file):
        _refuse_total(list(rows[max(rows)].values()))
    return rows


def _csv_rows(file: Path, text: str) -> Iterator[tuple[int, Row]]:
    table = Delimited(text, file.suffix.lower())
    lines = [line for line, _ in table.with_lines()]
    grid, *others = split(table.grid())
    if others:
        raise MalformedTable("it holds several tables, which empty rows or columns part; keep one")
    body = Body(grid, {})
    columns = body.columns()
    _require_headings(body.header, list(columns))
    for each in body.notes.values():
        note(f"warning: {file}: {each}")
    for numbers, chunk in body.chunks():
        for index, number in enumerate(numbers):
            line = lines[number - 1]
            row = {}
            for at, (column, notation) in columns.items():
                if at < len(chunk) and chunk[at][index]:
                    cell = row[column.name] = Cell(*convert(None, [chunk[at][index]]))
                    cell.place = f"{file}:{line}"
                    cell.column = column
                    [cell.value] = convert(notation, [chunk[at][index]])
            yield line, row


def _refuse_total(last_row: list[Cell]) -> None:
    """A goal for the sum of the rows would do all their work again."""
    label = next((cell for cell in last_row if cell.column.type == "VARCHAR"), None)
    if label and re.match(TOTAL_LABEL, label) and any(cell.column.type.startswith(NUMERIC) for cell in last_row):
        remedy = "remove the row, or move it up if it is none"
        raise InvalidInput(f"{label.place}: {str(label)!r} looks like a total; {remedy}")


def _require_headings(header: list[str], places: list[int]) -> None:
    for at in places:
        if at >= len(header) or not header[at]:
            raise MalformedTable(f"column {at + 1} has no heading; begin with a row of headings")
    for heading, times in Counter(header).items():
        if heading and times > 1:
            raise MalformedTable(f"two columns are called {heading!r}; rename one")


def _json_rows(file: Path, text: str) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{file}:{number}: not JSON: {getattr(error, 'msg', error)}") from None
        if isinstance(row, str):
            row = {"goal": row}
        if not isinstance(row, dict):
            raise InvalidInput(f"{file}:{number}: a line is an object, or a goal as a string")
        yield number, row


def typed_cell(cell: Cell, schema: JsonSchema) -> Any:
    """Return the value for an input with this schema. Raises `InvalidInput`, which names the cell."""
    options = [schema, *schema.get("anyOf", ())]
    if any(each.get("format") == "date" for each in options):
        return _date(cell)
    kinds = {kind for each in options for kind in _types(each)}
    if "string" in kinds:
        return str(cell)
    column_type = cell.column.figures or cell.column.type
    if column_type == "BOOLEAN" and cell.value:
        return cell.value == "true"
    if column_type.startswith(NUMERIC) and cell.value:
        return _number(cell, is_whole="integer" in kinds and "number" not in kinds)
    value = typed_input(str(cell), schema)
    is_doubted = isinstance(value, float) and cell.column.doubt == "ambiguous"
    if is_doubted or (isinstance(value, str) and kinds & {"number", "integer"}):
        raise _misfit(cell, "a number")
    return value


def _types(schema: JsonSchema) -> list[str]:
    given = schema.get("type", [])
    return [given] if isinstance(given, str) else list(given)


def _number(cell: Cell, *, is_whole: bool) -> int | float:
    if is_whole and re.fullmatch(r"-?\d{1,3}\.000", cell) and "." in cell.value:
        raise InvalidInput(f"{cell.place}: {cell.column.name}: {str(cell)!r} may be thousands; {_SAVE_PLAINLY}")
    number = Decimal(cell.value)
    if cell.value.lstrip("-").isdigit() or (is_whole and number == int(number)):
        return int(number)
    return float(number)


def _date(cell: Cell) -> str:
    is_dated = (cell.column.figures or cell.column.type) in ("DATE", "TIMESTAMP")
    text = cell.value if is_dated else str(cell)
    with suppress(ValueError):
        if date.fromisoformat(text).isoformat() == text:
            return text
    raise _misfit(cell, "a date")


def _misfit(cell: Cell, wanted: str) -> InvalidInput:
    column = cell.column
    cause = f"is not read as {wanted}"
    if column.doubt == "ambiguous":
        cause = "has two readings, and no other cell settles which"
    elif column.misfit and column.misfit != cell and not column.figures:
        cause += f", since its column also holds {column.misfit!r}"
    return InvalidInput(f"{cell.place}: {column.name}: {str(cell)!r} {cause}; {_SAVE_PLAINLY}")
