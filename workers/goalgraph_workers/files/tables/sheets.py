"""Each table file becomes typed Parquet, once for each content in a process."""

import json
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, Unreadable, parsing, require_size, suffix_of
from goalgraph_workers.files.readers.formats import reader_of
from goalgraph_workers.files.readers.process import isolated
from goalgraph_workers.files.tables.columns import Column, cell_of, quoted
from goalgraph_workers.files.tables.delimited import read_delimited, table_text
from goalgraph_workers.files.tables.engine import connect, json_value, literal
from goalgraph_workers.files.tables.grid import Grid, split, worksheet_grid
from goalgraph_workers.files.tables.layout import Written, write_clean
from goalgraph_workers.files.tables.notations import decimal_point
from goalgraph_workers.files.tables.totals import find_totals
from goalgraph_workers.files.workspace import Workspace

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
_MAX_PARQUET_BYTES = 500_000_000
_SAMPLE_ROWS = 50
_SAMPLES = 3


@dataclass(frozen=True)
class Sheet:
    """One table of a file. A workbook or a JSON object may hold several."""

    label: str
    rows: int
    columns: list[Column]
    samples: list[list[Any]]
    notes: dict[str, str]
    totals: list[int]
    """The rows, counted from 0, that add up others."""
    typed: dict[str, str]
    """For a column of figures with stray words, the further column of the data that holds the figures alone."""


@dataclass(frozen=True)
class _Source:
    label: str
    select: str
    written: Written = field(default_factory=Written)
    may_have_totals: bool = False


_SHEETS = TypeAdapter(list[Sheet])


def load_sheets(workspace: Workspace, path: str, entry: Entry, folder: Path | None = None) -> list[Sheet]:
    """With a folder, also puts each sheet's data there, as `0.parquet` and so on. Raises `Unreadable`."""
    cache, key = workspace.blobs.cache, f"{entry.hash}{suffix_of(path)}.table"
    if (known := cache.get(key)) is not None:
        sheets = _SHEETS.validate_json(known)
        for number in range(len(sheets) if folder else 0):
            if folder is None or (data := cache.get(f"{key}{number}")) is None:
                break
            (folder / f"{number}.parquet").write_bytes(data)
        else:
            return sheets
    require_size(path, entry.size, _MAX_PARQUET_BYTES if suffix_of(path) == ".parquet" else MAX_FILE_BYTES)
    content, sheets = workspace.content(path, entry), []
    with tempfile.TemporaryDirectory(prefix="goalgraph-table-") as name, connect() as database:
        with parsing(path):
            for number, source in enumerate(_sources(path, content, Path(name))):
                sheets.append(_convert(database, source, (folder or Path(name)) / f"{number}.parquet"))
        if not sheets:
            raise Unreadable(path, "it is empty")
        for number in range(len(sheets)):
            cache.put(f"{key}{number}", ((folder or Path(name)) / f"{number}.parquet").read_bytes())
    cache.put(key, _SHEETS.dump_json(sheets))
    return sheets


def _convert(database: "DuckDBPyConnection", source: _Source, target: Path) -> Sheet:
    database.execute(f"COPY ({source.select}) TO {literal(target)} (FORMAT parquet)")
    table = database.sql(f"FROM read_parquet({literal(target)})")
    written = source.written
    columns = written.columns or [Column(*each) for each in zip(table.columns, map(str, table.types), strict=True)]
    head = table.limit(_SAMPLE_ROWS).fetchall()
    samples = []
    for at in range(len(columns)):
        values = {as_text(value): value for row in head if (value := json_value(row[at])) is not None}
        samples.append([value if len(text) <= 40 else shorten(text, 40) for text, value in values.items()][:_SAMPLES])
    totals, note = find_totals(table, columns, written.typed) if source.may_have_totals else ([], "")
    notes = written.notes | ({"total": note} if totals else {})
    return Sheet(source.label, len(table), columns, samples, notes, totals, written.typed)


def _sources(path: str, content: bytes, folder: Path) -> list[_Source]:
    suffix = suffix_of(path)
    if suffix == ".parquet":
        (scratch := _scratch(folder)).write_bytes(content)
        return [_Source("", f"FROM read_parquet({literal(scratch)})")]
    if suffix in (".json", ".jsonl", ".ndjson"):
        found = read_records(path, table_text(path, content))
        return [source for label, records in found.items() for source in _from_records(path, label, records, folder)]
    if content and reader_of(path, content) == "workbook":
        return isolated(_from_workbook, path, content, folder)
    return list(_from_grid(path, "", read_delimited(path, content), folder))


def _from_workbook(path: str, content: bytes, folder: Path) -> list[_Source]:
    from goalgraph_workers.files.readers.workbook import worksheets

    sheets = sorted(worksheets(path, content), key=lambda sheet: sheet.is_hidden)
    return [source for sheet in sheets for source in _from_grid(path, sheet.name, worksheet_grid(sheet), folder)]


def _from_grid(path: str, label: str, grid: Grid, folder: Path) -> Iterator[_Source]:
    options = "header=false, auto_detect=false, delim=',', quote='\"', escape='\"', max_line_size=16000000"
    for number, part in enumerate(split(grid), 1):
        written = write_clean(path, part, scratch := _scratch(folder))
        types = ", ".join(f"{quoted(name)}: '{kind}'" for name, kind in written.types.items())
        select = f"FROM read_csv({literal(scratch)}, columns={{{types}}}, {options})"
        yield _Source(f"{label} table {number}".strip() if number > 1 else label, select, written, not grid.is_regular)


def _from_records(path: str, label: str, records: list[dict[str, Any]], folder: Path) -> Iterator[_Source]:
    if not any(isinstance(value, dict | list) for record in records for value in record.values()):
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [list(map(cell_of, names)), *([cell_of(record.get(name)) for name in names] for record in records)]
        yield from _from_grid(path, label, Grid(rows, decimal_point, is_regular=True), folder)
        return
    with (scratch := _scratch(folder)).open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    # With the formats fixed, DuckDB does not guess at 01-02-2024.
    options = "dateformat='%Y-%m-%d', timestampformat='%Y-%m-%dT%H:%M:%S', sample_size=-1"
    options += ", map_inference_threshold=-1, field_appearance_threshold=0"
    yield _Source(label, f"FROM read_ndjson({literal(scratch)}, {options})")


def _scratch(folder: Path) -> Path:
    return folder / uuid.uuid4().hex


def read_records(path: str, text: str) -> dict[str, list[dict[str, Any]]]:
    """By label: an object that holds lists of records gives each under its key."""
    data = _values(path, text)
    if len(data) == 1 and isinstance(data[0], list):
        data = data[0]
    elif len(data) == 1 and suffix_of(path) == ".json" and (found := _wrapped(data[0])):
        return found
    return {"": [each if isinstance(each, dict) else {"value": each} for each in data]} if data else {}


def _wrapped(wrapper: Any) -> dict[str, list[dict[str, Any]]]:
    """The lists of records in an object, or else those in the objects within it."""
    items = wrapper.items() if isinstance(wrapper, dict) else {}.items()
    lists = {key: value for key, value in items if value and isinstance(value, list)}
    found = {key: value for key, value in lists.items() if all(isinstance(each, dict) for each in value)}
    return found or {f"{key}.{label}": each for key, value in items for label, each in _wrapped(value).items()}


def _values(path: str, text: str) -> list[Any]:
    decoder, values, at = json.JSONDecoder(), [], 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise Unreadable(path, f"line {error.lineno} is not JSON ({error.msg}); mend it") from None
        values.append(value)
    return values
