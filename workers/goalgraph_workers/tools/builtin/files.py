"""Tools for the task's files and tables."""

import io
from itertools import islice
from typing import Any

from goalgraph_workers.files.readers import is_binary, load_document, plain_text
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, require_size, suffix_of
from goalgraph_workers.files.search import Passage, search_among
from goalgraph_workers.files.text_file import TextFile
from goalgraph_workers.toolkit import ToolContext, ToolError, tool

_PASSAGES = 5
_MAX_FAULTS = 3


@tool(effect="pure")
def list_files(ctx: ToolContext, pattern: str = "**") -> list[str]:
    """List the paths that match a glob pattern."""
    return ctx.list_files(pattern)


@tool(effect="pure")
def read_file(
    ctx: ToolContext, path: str, start_line: int | None = None, end_line: int | None = None, raw: bool = False
) -> str:
    """Read a text, HTML, PDF, DOCX or XLSX file as text, whole or between two lines. `raw` keeps HTML's tags."""
    path, entry = ctx._workspace.find(path)
    require_size(path, entry.size)
    if raw and suffix_of(path) not in (".pdf", ".docx", ".xlsx", ".xlsm"):
        text = plain_text(path, ctx.read_bytes(path))
    else:
        text = load_document(ctx._workspace, path, entry).text
    if start_line is None and end_line is None:
        return text
    first, count = max(start_line or 1, 1), text.count("\n") + (not text.endswith("\n"))
    last = count if end_line is None or end_line < 0 else min(end_line, count)
    if first > last:
        raise ToolError(f"that range is empty; {path} has the lines 1 to {count}")
    return "".join(islice(io.StringIO(text), first - 1, last))


@tool(effect="pure")
def search_files(ctx: ToolContext, query: str) -> list[Passage]:
    """Find the passages that best match a question or some keywords."""
    passages, faults = search_among(ctx._workspace, ctx._workspace.scan(), query, _PASSAGES)
    # Otherwise a fact in a scan would seem not to exist.
    place = "not searched" if len(faults) <= _MAX_FAULTS else f"not searched, one of {len(faults):,} such files"
    return passages + [Passage(path=path, place=place, text=why) for path, why in islice(faults.items(), _MAX_FAULTS)]


@tool(effect="pure")
def write_file(ctx: ToolContext, path: str, content: str) -> str:
    """Create or replace a text file."""
    workspace = ctx._workspace
    path = _text_path(workspace.writable(path))
    entry = workspace.entry(path)
    before = workspace.content(path, entry) if entry and entry.size <= MAX_FILE_BYTES else b""
    return ctx.write_bytes(path, TextFile(path, b"" if is_binary(before) else before).with_text(content))


@tool(effect="pure")
def edit_file(ctx: ToolContext, path: str, old: str, new: str) -> str:
    """Replace the one place where `old` stands in a file by `new`."""
    workspace = ctx._workspace
    path, entry = workspace.find(_text_path(workspace.writable(path)))
    require_size(path, entry.size)
    if is_binary(content := workspace.content(path, entry)):
        raise ToolError(f"{path} is not a text file, so it cannot be edited")
    return ctx.write_bytes(path, TextFile(path, content).with_replacement(old, new))


def _text_path(path: str) -> str:
    if suffix_of(path) in (".pdf", ".docx", ".xlsx", ".xlsm", ".parquet"):
        raise ToolError(f"{path} would not open if it held plain text; write .md or .html, or use write_table")
    return path


@tool(effect="pure")
def query_tables(ctx: ToolContext, sql: str) -> list[dict[str, Any]]:
    """Run one DuckDB SELECT over the table files. orders.csv is the table orders."""
    from goalgraph_workers.files.tables.query import run_query

    return run_query(ctx._workspace, sql)


@tool(effect="pure")
def write_table(ctx: ToolContext, path: str, rows: list[dict[str, Any] | list[Any] | None]) -> str:
    """Write a .csv or .xlsx file. Each row is an object from column name to value."""
    from goalgraph_workers.files.tables.writer import table_bytes

    return ctx.write_bytes(path, table_bytes(path, rows))
