"""One read-only query, in a database that can reach nothing but the tables that it names."""

import re
import tempfile
import threading
import unicodedata
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from goalgraph_shared.problems import unknown
from goalgraph_shared.text import shorten
from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.files.readers.document import Unreadable
from goalgraph_workers.files.tables.catalog import Catalog, Table
from goalgraph_workers.files.tables.columns import quoted, unique_names
from goalgraph_workers.files.tables.engine import connect, json_value, literal
from goalgraph_workers.files.tables.guards import is_used, refuse_counted_totals, refuse_doubtful_columns, sums_up
from goalgraph_workers.files.tables.sheets import Sheet
from goalgraph_workers.files.workspace import Workspace

MAX_SECONDS = 60.0
MAX_ROWS = 100_000
_MAX_LISTED_FILES = 200
_LISTS_TABLES = re.compile(r"^\s*show\s+(all\s+)?tables|information_schema|duckdb_(tables|views|columns)", re.I)
_QUERY_START = re.compile(r"[\s(]*(select|from|with|pivot)\b", re.I)
_MISSING_TABLE = re.compile(r'Table with name "?(.*?)"? does not exist')


def run_query(workspace: Workspace, sql: str) -> list[dict[str, Any]]:
    catalog, sql = Catalog(workspace), unicodedata.normalize("NFC", sql)
    paths = catalog.named_in(sql)
    if _LISTS_TABLES.search(sql):
        paths = list(dict.fromkeys([*paths, *list(catalog.certain)[:_MAX_LISTED_FILES]]))
    with tempfile.TemporaryDirectory(prefix="goalgraph-query-") as folder, connect() as database:
        files, faults = _fetch(catalog, paths, Path(folder))
        tables = [table for table, _ in files]
        _attach(database, catalog, files)
        database.execute(f"SET allowed_paths = [{', '.join(file for _, file in files)}]")
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        used = [table for table in tables if is_used(table, sql)]
        refuse_doubtful_columns(sql, used)
        timer = threading.Timer(MAX_SECONDS, database.interrupt)
        timer.daemon = True
        timer.start()
        try:
            rows = _rows(database, sql)
            if (totalled := [table for table in used if table.sheet.totals]) and sums_up(sql):
                _attach(database, catalog, files, has_totals=False)
                refuse_counted_totals(rows, _rows(database, sql), totalled)
            return rows
        except duckdb.InterruptException:
            raise ToolError(f"the query took more than {MAX_SECONDS:g} seconds; make it simpler") from None
        except duckdb.Error as error:
            raise ToolError(_explain(error, catalog, tables, faults)) from None
        finally:
            timer.cancel()


def _fetch(catalog: Catalog, paths: list[str], root: Path) -> tuple[list[tuple[Table, str]], list[str]]:
    """Each table with its data's file. One that cannot be read matters only if the query turns out to need it."""
    files, faults = [], []
    for number, path in enumerate(paths):
        (folder := root / str(number)).mkdir()
        try:
            files += [(table, literal(folder / f"{table.number}.parquet")) for table in catalog.tables(path, folder)]
        except Unreadable as error:
            faults.append(str(error))
    return files, faults


def _attach(
    database: duckdb.DuckDBPyConnection, catalog: Catalog, files: list[tuple[Table, str]], *, has_totals: bool = True
) -> None:
    """Of two tables with one name, a file's own wins over a sheet's, and that over a text file's."""
    views: list[tuple[int, str, str]] = []
    for table, file in files:
        select = partial(_select, table.sheet, file)
        for name in table.names:
            rank = (table.path in catalog.certain) * (1 + (name in catalog.names[table.path]))
            # DuckDB tells upper from lower case outside ASCII, so the file's own spelling is kept too.
            for spelling in {name, *re.findall(re.escape(name), unicodedata.normalize("NFC", table.path), re.I)}:
                views.append((rank, spelling, select(has_totals=has_totals, has_words=True)))
        if table.sheet.totals or table.sheet.typed:
            views.append((0, f"{table.names[0]}_raw", select(has_totals=True, has_words=True)))
            views.append((0, f"{table.names[0]}_clean", select(has_totals=False, has_words=False)))
    for _, name, query in sorted(views, key=lambda view: view[0], reverse=True)[::-1]:
        database.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS {query}")


def _select(sheet: Sheet, file: str, *, has_totals: bool, has_words: bool) -> str:
    typed = {} if has_words else sheet.typed
    columns = ", ".join(f"{quoted(typed.get(each.name, each.name))} AS {quoted(each.name)}" for each in sheet.columns)
    rows = f" WHERE file_row_number NOT IN {sheet.totals}" if sheet.totals and not has_totals else ""
    return f"SELECT {columns} FROM read_parquet({file}){rows}"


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
    known = list(dict.fromkeys(names[0] for names in (*catalog.certain.values(), *(each.names for each in tables))))
    missing = _MISSING_TABLE.search(str(error))
    if faults and (missing or isinstance(error, duckdb.PermissionException)):
        return "\n".join(faults)
    if missing:
        return unknown("table", missing[1], known)
    if isinstance(error, duckdb.PermissionException):
        return f"a query reaches only the task's tables, by name: {shorten(', '.join(known), 1_000) or 'it has none'}"
    return "\n".join([shorten(str(error), 1_000), *(table.describe() for table in tables)])
