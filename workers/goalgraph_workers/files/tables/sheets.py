"""Each table file becomes typed Parquet, once for each content in a process."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, Unreadable, reading, require_size, suffix_of
from goalgraph_workers.files.tables.columns import Column, cell_of, quoted
from goalgraph_workers.files.tables.delimited import read_delimited, table_text
from goalgraph_workers.files.tables.engine import connect, json_value, literal
from goalgraph_workers.files.tables.grid import Grid, write_clean
from goalgraph_workers.files.tables.notations import decimal_point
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


@dataclass(frozen=True)
class _Source:
    label: str
    select: str
    columns: list[Column]
    notes: dict[str, str]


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
        with reading(path):
            for number, source in enumerate(_sources(path, content, Path(name) / "source")):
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
    columns = source.columns or [Column(*each) for each in zip(table.columns, map(str, table.types), strict=True)]
    head = table.limit(_SAMPLE_ROWS).fetchall()
    samples = []
    for at in range(len(columns)):
        values = {as_text(value): value for row in head if (value := json_value(row[at])) is not None}
        samples.append([value if len(text) <= 40 else shorten(text, 40) for text, value in values.items()][:_SAMPLES])
    return Sheet(source.label, len(table), columns, samples, source.notes)


def _sources(path: str, content: bytes, scratch: Path) -> Iterator[_Source]:
    """Each one is good until the next is asked for."""
    suffix = suffix_of(path)
    if suffix == ".parquet":
        scratch.write_bytes(content)
        yield _Source("", f"FROM read_parquet({literal(scratch)})", [], {})
    elif suffix in (".json", ".jsonl", ".ndjson"):
        for label, records in read_records(path, table_text(path, content)).items():
            yield _from_records(path, label, records, scratch)
    elif suffix in (".xlsx", ".xlsm"):
        from goalgraph_workers.files.readers.excel import sheets

        for label, rows in sheets(path, content).items():
            yield _from_grid(path, label, Grid(partial(_cells, rows), decimal_point), scratch)
    else:
        yield _from_grid(path, "", read_delimited(path, content), scratch)


def _from_grid(path: str, label: str, grid: Grid, scratch: Path) -> _Source:
    columns, notes = write_clean(path, grid, scratch)
    types = ", ".join(f"{quoted(each.name)}: '{each.type}'" for each in columns)
    options = "header=false, auto_detect=false, delim=',', quote='\"', escape='\"', max_line_size=16000000"
    return _Source(label, f"FROM read_csv({literal(scratch)}, columns={{{types}}}, {options})", columns, notes)


def _from_records(path: str, label: str, records: list[dict[str, Any]], scratch: Path) -> _Source:
    if not any(isinstance(value, dict | list) for record in records for value in record.values()):
        names = list(dict.fromkeys(name for record in records for name in record))
        rows: list[list[Any]] = [names, *([record.get(name) for name in names] for record in records)]
        return _from_grid(path, label, Grid(partial(_cells, rows), decimal_point, is_regular=True), scratch)
    with scratch.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    # With the formats fixed, DuckDB does not guess at 01-02-2024.
    options = "dateformat='%Y-%m-%d', timestampformat='%Y-%m-%dT%H:%M:%S', sample_size=-1"
    options += ", map_inference_threshold=-1, field_appearance_threshold=0"
    return _Source(label, f"FROM read_ndjson({literal(scratch)}, {options})", [], {})


def _cells(rows: list[list[Any]]) -> Iterator[list[str]]:
    return (list(map(cell_of, row)) for row in rows)


def read_records(path: str, text: str) -> dict[str, list[dict[str, Any]]]:
    """By label: an object that holds lists of records gives each under its key."""
    data = _values(path, text)
    if len(data) == 1 and isinstance(data[0], list):
        data = data[0]
    elif len(data) == 1 and isinstance(data[0], dict) and suffix_of(path) == ".json":
        lists = {key: value for key, value in data[0].items() if value and isinstance(value, list)}
        if found := {key: value for key, value in lists.items() if all(isinstance(each, dict) for each in value)}:
            return found
    return {"": [each if isinstance(each, dict) else {"value": each} for each in data]} if data else {}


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
