"""Tools for the task's files and tables."""

import io
from itertools import islice
from typing import Any

from goalgraph_shared.toolkit import ToolError, tool
from goalgraph_workers.files.readers import is_converted, load_document
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, is_binary, plain_text, require_size, suffix_of
from goalgraph_workers.files.readers.formats import reader_of
from goalgraph_workers.files.search import Passage, search_among
from goalgraph_workers.files.text_file import TextFile
from goalgraph_workers.tools.context import CallContext

_PASSAGES = 5
_MAX_FAULTS = 3


@tool(effect="pure")
def list_files(ctx: CallContext, pattern: str = "**") -> list[str]:
    """List the paths that match a glob pattern."""
    return ctx.list_files(pattern)


@tool(effect="pure")
def read_file(
    ctx: CallContext, path: str, start_line: int | None = None, end_line: int | None = None, raw: bool = False
) -> str:
    """Read a text file, document, mail, ZIP or picture as text, whole or between two lines. `raw` keeps HTML's tags."""
    path, entry = ctx.workspace.find(path)
    require_size(path, entry.size)
    if raw and _is_text(path):
        text = plain_text(path, ctx.read_bytes(path))
    else:
        text = load_document(ctx.workspace, path, entry).text
    if start_line is not None or end_line is not None:
        text = _between(path, text, start_line, end_line)
    return ctx.pictures.show_those_in(text, path) if is_converted(path) and not raw else text


def _between(path: str, text: str, start_line: int | None, end_line: int | None) -> str:
    first, count = max(start_line or 1, 1), text.count("\n") + (not text.endswith("\n"))
    last = count if end_line is None or end_line < 0 else min(end_line, count)
    if first > last:
        raise ToolError(f"that range is empty; {path} has the lines 1 to {count}")
    return "".join(islice(io.StringIO(text), first - 1, last))


@tool(effect="pure")
def search_files(ctx: CallContext, query: str) -> list[Passage]:
    """Find the passages that best match a question or some keywords."""
    passages, faults = search_among(ctx.workspace, ctx.workspace.scan(), query, _PASSAGES)
    # Otherwise a fact in a scan would seem not to exist. Documents come before programs and fonts.
    paths = sorted(faults, key=lambda path: (not is_converted(path), reader_of(path) == "picture"))
    passages += [Passage(path=path, place="not searched", text=faults[path]) for path in paths[:_MAX_FAULTS]]
    if rest := paths[_MAX_FAULTS:]:
        passages.append(Passage(path=rest[0], place="not searched", text=f"not read, or not whole: {', '.join(rest)}"))
    return passages


@tool(effect="pure")
def write_file(ctx: CallContext, path: str, content: str) -> str:
    """Create or replace a text file. For .docx, give Markdown."""
    workspace = ctx.workspace
    if suffix_of(path) == ".docx":
        from goalgraph_workers.files.word_writer import word_bytes

        ctx.secrets.refuse_in(path, content.encode())  # Once it is packed, a secret would not show.
        return ctx.write_bytes(path, word_bytes(content))
    path = _text_path(workspace.writable(path))
    entry = workspace.entry(path)
    before = workspace.content(path, entry) if entry and entry.size <= MAX_FILE_BYTES else b""
    return ctx.write_bytes(path, TextFile(path, b"" if is_binary(before) else before).with_text(content))


@tool(effect="pure")
def edit_file(ctx: CallContext, path: str, old: str, new: str) -> str:
    """Replace the one place where `old` stands in a file by `new`."""
    workspace = ctx.workspace
    path, entry = workspace.find(_text_path(workspace.writable(path)))
    require_size(path, entry.size)
    if is_binary(content := workspace.content(path, entry)):
        raise ToolError(f"{path} is not a text file, so it cannot be edited")
    return ctx.write_bytes(path, TextFile(path, content).with_replacement(old, new))


def _is_text(path: str) -> bool:
    return reader_of(path) in (None, "html") or suffix_of(path) in (".eml", ".mbox", ".mht", ".mhtml", ".rtf")


def _text_path(path: str) -> str:
    if not _is_text(path) or suffix_of(path) == ".parquet":
        raise ToolError(f"{path} would not open if it held plain text; write a whole .md or .docx, or use write_table")
    return path


@tool(effect="pure")
def query_tables(ctx: CallContext, sql: str) -> list[dict[str, Any]]:
    """Run one DuckDB SELECT over the table files. orders.csv is the table orders."""
    from goalgraph_workers.files.tables.query import run_query

    return run_query(ctx.workspace, sql)


@tool(effect="pure")
def write_table(ctx: CallContext, path: str, rows: list[dict[str, Any] | list[Any] | None]) -> str:
    """Write a .csv or .xlsx file. Each row is an object from column name to value."""
    from goalgraph_workers.files.tables.writer import table_bytes

    return ctx.write_bytes(path, table_bytes(path, rows))
