"""Reading the rows of a CSV or JSON Lines file, for a batch."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from goalgraph.cli.submissions import typed_input
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import WORLDWIDE, decode_text

Row = dict[str, Any]

_DELIMITERS = ",;\t|"


def is_csv(file: Path) -> bool:
    return file.suffix.lower() in (".csv", ".tsv")


def read_rows(file: Path) -> dict[int, Row]:
    """Return the rows by the numbers of their lines."""
    try:
        text = decode_text(file.read_bytes(), WORLDWIDE)
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None
    if is_csv(file):
        rows = dict(_csv_rows(file, text))
    elif file.suffix.lower() in (".jsonl", ".ndjson"):
        rows = dict(_json_rows(file, text))
    else:
        raise InvalidInput(f"{file} is neither CSV nor JSON Lines; save it as .csv or .jsonl")
    if not rows:
        raise InvalidInput(f"{file} has no rows")
    return rows


def _csv_rows(file: Path, text: str) -> Iterator[tuple[int, Row]]:
    # A first line such as `sep=;` is a hint for Excel.
    text = re.sub(r"\Asep=.$", "", text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=_delimiter_of(text), skipinitialspace=True, strict=True)
    headings: list[str] = []
    try:
        for line in reader:
            cells = [cell.strip() for cell in line]
            if not any(cells):
                continue
            if headings:
                yield reader.line_num, _csv_row(headings, cells)
            else:
                _refuse_repeats(cells)
                headings = cells
    except csv.Error as error:
        raise InvalidInput(f"{file}:{reader.line_num}: {error}") from None


def _delimiter_of(text: str) -> str:
    """The delimiter is the candidate that the line of headings has most of, outside quotes."""
    headings = next((line for line in text.split("\n") if line.strip(_DELIMITERS + " ")), "")
    unquoted = re.sub('".*?"', "", headings)
    return max(_DELIMITERS, key=unquoted.count)


def _refuse_repeats(headings: list[str]) -> None:
    for heading, times in Counter(headings).items():
        if heading and times > 1:
            raise csv.Error(f"two columns are called {heading!r}; rename one")


def _csv_row(headings: list[str], cells: list[str]) -> Row:
    row = {}
    for heading, cell in zip_longest(headings, cells):
        if not cell:
            continue
        if not heading:
            raise csv.Error("a cell has no heading; begin with the headings, and quote text that holds the delimiter")
        row[heading] = cell
    return row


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


def typed_cell(text: str, schema: JsonSchema) -> Any:
    if schema.get("type") == "integer" and re.fullmatch(r"-?\d{1,3}\.000", text):
        # As a whole number, 4.000 is four or four thousand. It stays text, and so is refused.
        return text
    return typed_input(text, schema)
