"""Each table becomes typed Parquet, once for each content in a process."""

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.jsondata import as_text, content_hash, encode
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, Unreadable, parsing, require_size, suffix_of
from goalgraph_workers.files.readers.formats import reader_of
from goalgraph_workers.files.readers.process import isolated
from goalgraph_workers.files.tables.columns import Column, cell_of, quoted
from goalgraph_workers.files.tables.database import connect, json_value, literal
from goalgraph_workers.files.tables.delimited import read_delimited, table_text
from goalgraph_workers.files.tables.fan_outs import FanOut, as_record
from goalgraph_workers.files.tables.grid import Grid, split, worksheet_grid
from goalgraph_workers.files.tables.layout import CleanTable, write_clean
from goalgraph_workers.files.tables.notations import decimal_point
from goalgraph_workers.files.tables.totals import find_totals
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.runtime.blobs import BlobCache

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NO_TYPE = '"NULL"'
"""DuckDB's type for a column that holds only nulls. It can be summed, compared and joined as any other type."""

_MAX_PARQUET_BYTES = 500_000_000
_SAMPLE_ROWS = 50
_SAMPLES = 3
_MAX_SAMPLE_CHARS = 40
_CSV_OPTIONS = "header=false, auto_detect=false, delim=',', quote='\"', escape='\"', max_line_size=16000000"
# With the formats fixed, DuckDB does not guess at 01-02-2024.
_JSON_OPTIONS = (
    "dateformat='%Y-%m-%d', timestampformat='%Y-%m-%dT%H:%M:%S', sample_size=-1, "
    "map_inference_threshold=-1, field_appearance_threshold=0"
)

Records = list[dict[str, Any]]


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
    """A query that gives a table from scratch files."""

    label: str
    select: str
    clean: CleanTable = field(default_factory=CleanTable)
    may_have_totals: bool = False


_SHEETS = TypeAdapter(list[Sheet])


def load_sheets(workspace: Workspace, path: str, entry: Entry, folder: Path | None = None) -> list[Sheet]:
    """With a folder, this also puts each sheet's data there, as `0.parquet` and so on. Raises `Unreadable`."""
    cache = workspace.blobs.cache
    key = f"{entry.hash}{suffix_of(path)}.table"
    if sheets := _from_cache(cache, key, folder):
        return sheets
    require_size(path, entry.size, _MAX_PARQUET_BYTES if suffix_of(path) == ".parquet" else MAX_FILE_BYTES)
    content = workspace.content(path, entry)
    return _convert_all(cache, key, path, partial(_from_file, path, content), folder)


def load_fan_out_sheet(cache: BlobCache, fan_out: FanOut, folder: Path | None = None) -> Sheet:
    """With a folder, this also puts the data there, as `0.parquet`. Raises `Unreadable`."""
    records = fan_out.records()
    key = f"{content_hash(encode(records))}.rows"
    origin = f"the outputs of {fan_out.task}"
    sources = partial(_from_fan_out, origin, records)
    [sheet] = _from_cache(cache, key, folder) or _convert_all(cache, key, origin, sources, folder)
    if gap := fan_out.gap():
        return replace(sheet, notes={"missing": gap})
    return sheet


def _from_cache(cache: BlobCache, key: str, folder: Path | None) -> list[Sheet] | None:
    known = cache.get(key)
    if known is None:
        return None
    sheets = _SHEETS.validate_json(known)
    if folder is None:
        return sheets
    for number in range(len(sheets)):
        data = cache.get(f"{key}{number}")
        if data is None:
            return None
        (folder / f"{number}.parquet").write_bytes(data)
    return sheets


def _convert_all(
    cache: BlobCache, key: str, origin: str, sources: Callable[[Path], list[_Source]], folder: Path | None
) -> list[Sheet]:
    sheets = []
    with tempfile.TemporaryDirectory(prefix="goalgraph-table-") as scratch, connect() as database, parsing(origin):
        for number, source in enumerate(sources(Path(scratch))):
            target = Path(folder or scratch, f"{number}.parquet")
            sheets.append(_convert(database, source, target))
            cache.put(f"{key}{number}", target.read_bytes())
    if not sheets:
        raise Unreadable(origin, "it is empty")
    cache.put(key, _SHEETS.dump_json(sheets))
    return sheets


def _convert(database: "DuckDBPyConnection", source: _Source, target: Path) -> Sheet:
    database.execute(f"COPY ({source.select}) TO {literal(target)} (FORMAT parquet)")
    table = database.sql(f"FROM read_parquet({literal(target)})")
    clean = source.clean
    found = [Column(name, str(kind)) for name, kind in zip(table.columns, table.types, strict=True)]
    decided = {column.name: column for column in clean.columns}
    columns = [decided.get(each.name, each) for each in found if each.name not in clean.typed.values()]
    head = table.limit(_SAMPLE_ROWS).fetchall()
    samples = [_samples([row[at] for row in head]) for at in range(len(columns))]
    notes = dict(clean.notes)
    totals: list[int] = []
    if source.may_have_totals:
        totals, note = find_totals(table, columns, clean.typed)
        if totals:
            notes["total"] = note
    return Sheet(source.label, len(table), columns, samples, notes, totals, clean.typed)


def _samples(cells: list[Any]) -> list[Any]:
    by_text = {as_text(value): value for value in map(json_value, cells) if value is not None}
    for text in by_text:
        if len(text) > _MAX_SAMPLE_CHARS:
            by_text[text] = shorten(text, _MAX_SAMPLE_CHARS)
    return list(by_text.values())[:_SAMPLES]


def _from_file(path: str, content: bytes, folder: Path) -> list[_Source]:
    suffix = suffix_of(path)
    if suffix == ".parquet":
        scratch = _scratch_file(folder)
        scratch.write_bytes(content)
        return [_Source("", f"FROM read_parquet({literal(scratch)})")]
    if suffix in (".json", ".jsonl", ".ndjson"):
        found = _records_by_label(path, table_text(path, content))
        return [_from_records(path, label, records, folder) for label, records in found.items()]
    if content and reader_of(path, content) == "workbook":
        return isolated(_from_workbook, path, content, folder)
    return list(_from_grid(path, "", read_delimited(path, content), folder))


def _from_workbook(path: str, content: bytes, folder: Path) -> list[_Source]:
    from goalgraph_workers.files.readers.workbook import worksheets

    sheets = sorted(worksheets(path, content), key=lambda sheet: sheet.is_hidden)
    return [source for sheet in sheets for source in _from_grid(path, sheet.name, worksheet_grid(sheet), folder)]


def _from_grid(path: str, label: str, grid: Grid, folder: Path) -> Iterator[_Source]:
    for number, part in enumerate(split(grid), 1):
        scratch = _scratch_file(folder)
        clean = write_clean(path, part, scratch)
        types = ", ".join(f"{quoted(name)}: '{kind}'" for name, kind in clean.types.items())
        select = f"FROM read_csv({literal(scratch)}, columns={{{types}}}, {_CSV_OPTIONS})"
        own_label = f"{label} table {number}".strip() if number > 1 else label
        yield _Source(own_label, select, clean, may_have_totals=not grid.is_regular)


def _from_records(path: str, label: str, records: Records, folder: Path) -> _Source:
    if any(_is_nested(value) for record in records for value in record.values()):
        return _Source(label, f"FROM {_as_json_table(records, folder)}")
    names = _field_names(records)
    rows = [list(map(cell_of, names)), *([cell_of(record.get(name)) for name in names] for record in records)]
    return next(_from_grid(path, label, Grid(rows, decimal_point, is_regular=True), folder))


def _from_fan_out(origin: str, records: Records, folder: Path) -> list[_Source]:
    """Plain fields are read as cells are, since a model may give "$1,200" for a number. The rest keep JSON's types."""
    if not records:
        return [_Source("", "SELECT NULL AS item LIMIT 0", CleanTable([Column("item", NO_TYPE)]))]
    names = _field_names(records)
    kept_as_json = {names[0], *(name for record in records for name in record if _is_nested(record[name]))}
    # The placeholders also keep a row with no values from being taken for an empty line.
    flat = _from_records(origin, "", [record | dict.fromkeys(kept_as_json, 0) for record in records], folder)
    json_fields = {}
    columns = []
    for name, column in zip(names, flat.clean.columns, strict=True):
        if name in kept_as_json:
            json_fields[column.name] = name
        elif all(record.get(name) is None for record in records):
            columns.append(Column(column.name, NO_TYPE))
        else:
            columns.append(column)
    nested = [{column: record.get(name) for column, name in json_fields.items()} for record in records]
    replaced = ", ".join(f"nested.{name} AS {name}" for name in map(quoted, json_fields))
    select = (
        f"SELECT flat.* REPLACE ({replaced}) "
        f"FROM ({flat.select}) AS flat POSITIONAL JOIN {_as_json_table(nested, folder)} AS nested"
    )
    return [_Source("", select, replace(flat.clean, columns=columns))]


def _as_json_table(records: Records, folder: Path) -> str:
    scratch = _scratch_file(folder)
    with scratch.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return f"read_ndjson({literal(scratch)}, {_JSON_OPTIONS})"


def _field_names(records: Records) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _scratch_file(folder: Path) -> Path:
    return folder / uuid.uuid4().hex


def _records_by_label(path: str, text: str) -> dict[str, Records]:
    """An object that holds lists of records gives each list under its key."""
    values = _json_values(path, text)
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and suffix_of(path) == ".json" and (found := _lists_within(values[0])):
        return found
    if not values:
        return {}
    return {"": list(map(as_record, values))}


def _lists_within(wrapper: Any) -> dict[str, Records]:
    """Return the lists of records in an object, or else those in the objects within it."""
    if not isinstance(wrapper, dict):
        return {}
    lists = {key: value for key, value in wrapper.items() if value and isinstance(value, list)}
    if found := {key: value for key, value in lists.items() if all(isinstance(each, dict) for each in value)}:
        return found
    return {f"{key}.{label}": each for key, value in wrapper.items() for label, each in _lists_within(value).items()}


def _json_values(path: str, text: str) -> list[Any]:
    """Parse values that follow one another, as in JSON Lines."""
    decoder = json.JSONDecoder()
    values = []
    at = 0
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
