"""One read-only query, in a database that can reach nothing but the tables that it names."""

import re
import tempfile
import threading
import unicodedata
from pathlib import Path
from typing import Any

import duckdb

from goalgraph_shared.problems import unknown
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import Unreadable
from goalgraph_workers.files.tables.catalog import Catalog, Table
from goalgraph_workers.files.tables.columns import quoted, unique_names
from goalgraph_workers.files.tables.engine import connect, json_value, literal
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.toolkit import ToolError

MAX_SECONDS = 60.0
MAX_ROWS = 100_000
_MAX_LISTED_FILES = 200
_LISTS_TABLES = re.compile(r"^\s*show\s+(all\s+)?tables|information_schema|duckdb_(tables|views|columns)", re.I)
_READS_AS_TEXT = re.compile(r"strptime|replace|split|substr|regexp|varchar|\blike\b", re.I)
_QUERY_START = re.compile(r"[\s(]*(select|from|with|pivot)\b", re.I)
_PICKS_ROWS = re.compile(r"\b(where|having|case|limit|join)\b", re.I)
_MISSING_TABLE = re.compile(r'Table with name "?(.*?)"? does not exist')


def run_query(workspace: Workspace, sql: str) -> list[dict[str, Any]]:
    catalog, sql = Catalog(workspace), unicodedata.normalize("NFC", sql)
    paths = catalog.named_in(sql)
    if _LISTS_TABLES.search(sql):
        paths = list(dict.fromkeys([*paths, *list(catalog.names)[:_MAX_LISTED_FILES]]))
    with tempfile.TemporaryDirectory(prefix="goalgraph-query-") as folder, connect() as database:
        tables, faults = _attach(database, catalog, paths, Path(folder))
        _refuse_guesses(sql, tables)
        timer = threading.Timer(MAX_SECONDS, database.interrupt)
        timer.daemon = True
        timer.start()
        try:
            return _rows(database, sql)
        except duckdb.InterruptException:
            raise ToolError(f"the query took more than {MAX_SECONDS:g} seconds; make it simpler") from None
        except duckdb.Error as error:
            raise ToolError(_explain(error, catalog, tables, faults)) from None
        finally:
            timer.cancel()


def _attach(
    database: duckdb.DuckDBPyConnection, catalog: Catalog, paths: list[str], root: Path
) -> tuple[list[Table], list[str]]:
    """A file that cannot be read matters only if the query turns out to need it."""
    tables, faults, files = [], [], []
    for number, path in enumerate(paths):
        (folder := root / str(number)).mkdir()
        try:
            found = catalog.tables(path, folder)
        except Unreadable as error:
            faults.append(str(error))
            continue
        for table in found:
            tables.append(table)
            files.append(literal(folder / f"{table.number}.parquet"))
            for name in table.names:
                # DuckDB tells upper from lower case outside ASCII, so the file's own spelling is kept too.
                for spelling in {name, *re.findall(re.escape(name), unicodedata.normalize("NFC", path), re.I)}:
                    verb = "OR REPLACE VIEW" if name in catalog.names[path] else "VIEW IF NOT EXISTS"
                    database.execute(f"CREATE {verb} {quoted(spelling)} AS FROM read_parquet({files[-1]})")
    database.execute(f"SET allowed_paths = [{', '.join(files)}]")
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return tables, faults


def _refuse_guesses(sql: str, tables: list[Table]) -> None:
    """A total that is summed up again, or an ambiguous column that is sorted as text, is wrong without a word."""
    if re.search(r"\b(sum|avg)\s*\(", sql, re.I) and not _PICKS_ROWS.search(sql):
        for table in tables:
            if (total := table.sheet.notes.get("total")) and re.search(rf"\b{re.escape(table.names[0])}\b", sql, re.I):
                raise ToolError(f"in {table.path}, {total} with WHERE, or keep it with WHERE true")
    if _READS_AS_TEXT.search(sql):
        return
    computing = sql
    if listed := re.match(r"\s*select\s(.*?)\sfrom\b", sql, re.I | re.S):
        items = [item for item in listed[1].split(",") if not re.fullmatch(r'\s*(\w+\.)?(\w+|"[^"]*")\s*', item)]
        computing = ",".join(items) + sql[listed.end(1) :]
    for table in tables:
        for column in table.sheet.columns:
            if column.is_ambiguous and re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", computing, re.I):
                raise ToolError(f"the column {column.name} of {table.path} is {column.note}")


def _rows(database: duckdb.DuckDBPyConnection, sql: str) -> list[dict[str, Any]]:
    kinds = [each.type for each in database.extract_statements(sql)]
    # DuckDB turns a PIVOT into several statements, the first of which make types in memory.
    is_pivot = re.search(r"\bpivot\b", sql, re.I) and ";" not in sql.rstrip("; \n") and _QUERY_START.match(sql)
    if kinds != [duckdb.StatementType.SELECT] and not is_pivot:
        raise ToolError("give exactly one SELECT statement; tables cannot be changed, and write_table saves a result")
    result = database.execute(sql)
    names = unique_names(each[0] for each in result.description)
    rows = result.fetchmany(MAX_ROWS + 1)
    if len(rows) > MAX_ROWS:
        raise ToolError(f"the result has more than {MAX_ROWS:,} rows; sum it up, or page with LIMIT and OFFSET")
    return [dict(zip(names, map(json_value, row), strict=True)) for row in rows]


def _explain(error: duckdb.Error, catalog: Catalog, tables: list[Table], faults: list[str]) -> str:
    known = list(dict.fromkeys(names[0] for names in (*catalog.names.values(), *(each.names for each in tables))))
    missing = _MISSING_TABLE.search(str(error))
    if faults and (missing or isinstance(error, duckdb.PermissionException)):
        return "\n".join(faults)
    if missing:
        return unknown("table", missing[1], known)
    if isinstance(error, duckdb.PermissionException):
        return f"a query reaches only the task's tables, by name: {shorten(', '.join(known), 1_000) or 'it has none'}"
    return "\n".join([shorten(str(error), 1_000), *(table.describe() for table in tables)])
