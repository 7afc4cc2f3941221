"""Tools for the task's files and tables."""

import io
from collections import Counter
from itertools import islice
from typing import Any

from goalgraph_shared.contracts.files import Portion
from goalgraph_shared.tables.body import Layout
from goalgraph_shared.toolkit import ToolError, tool
from goalgraph_workers.files.passages import Passage
from goalgraph_workers.files.readers import Document, is_converted, load_document, note_encoding
from goalgraph_workers.files.readers.document import MAX_FILE_BYTES, is_binary, plain_text, require_size, suffix_of
from goalgraph_workers.files.readers.formats import reader_of
from goalgraph_workers.files.search import Searched, search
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
    workspace = ctx.workspace
    path, entry = workspace.find(path)
    require_size(path, entry.size)
    if raw and _is_text(path):
        document = Document(plain_text(path, workspace.content(path, entry)), is_converted=False)
    else:
        document = load_document(workspace, path, entry)
    note_encoding(workspace, path, entry.hash)
    total = _count_lines(document.text)
    start, stop = _line_range(path, total, start_line, end_line)
    if (start, stop) != (0, total):
        document = Document("".join(islice(io.StringIO(document.text), start, stop)), document.is_converted)
    text = document.text
    if document.is_converted and not raw:
        text = ctx.pictures.show_those_in(text, path)
    workspace.portions.append(Portion(path, "line", start, start + _lines_before_gap(ctx, document), total))
    return text


def _count_lines(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1


def _line_range(path: str, total: int, start_line: int | None, end_line: int | None) -> tuple[int, int]:
    """Return the first line, counted from 0, and the line after the last."""
    start = max(start_line or 1, 1) - 1
    stop = total
    if end_line is not None and end_line >= 0:
        stop = min(end_line, total)
    if start >= stop:
        raise ToolError(f"that range is empty; {path} has the lines 1 to {total}")
    return start, stop


def _lines_before_gap(ctx: CallContext, document: Document) -> int:
    """What a reader could not read was not shown, unless it is a picture that the model got to see."""
    for gap in document.gaps():
        subject = gap.partition(",")[0]
        if subject not in ctx.pictures.blobs:
            return document.text.count("\n", 0, document.text.index(gap))
    return _count_lines(document.text)


@tool(effect="pure")
def search_files(ctx: CallContext, query: str) -> list[Passage]:
    """Find the passages that best match a question or some keywords."""
    found = search(ctx.workspace, query, _PASSAGES)
    for path, count in Counter(each["path"] for each in found.passages).items():
        file = found.files[path]
        is_whole = count == file.passages and file.fault is None
        ctx.workspace.note_shown(path, "whole" if is_whole else "part")
        note_encoding(ctx.workspace, path, file.hash)
    return [*found.passages, *_not_searched(found.files)]


def _not_searched(files: dict[str, Searched]) -> list[Passage]:
    """Without these, a fact in a scanned page would seem not to exist. Documents come before programs and fonts."""
    faults = {path: file.fault for path, file in files.items() if file.fault}
    paths = sorted(faults, key=lambda path: (not is_converted(path), reader_of(path) == "picture", path))
    passages = [Passage(path=path, place="not searched", text=faults[path]) for path in paths[:_MAX_FAULTS]]
    if rest := paths[_MAX_FAULTS:]:
        passages.append(Passage(path=rest[0], place="not searched", text=f"not read, or not whole: {', '.join(rest)}"))
    return passages


@tool(effect="pure", trusted=True)
def write_file(ctx: CallContext, path: str, content: str) -> str:
    """Create or replace a text file. For .docx, give Markdown."""
    workspace = ctx.workspace
    if suffix_of(path) == ".docx":
        from goalgraph_workers.files.word_writer import word_bytes

        ctx.secrets.refuse_in(path, content.encode())  # Once it is packed, a secret would not show.
        return ctx.write_bytes(path, word_bytes(content))
    path = workspace.writable(path)
    _require_text_suffix(path)
    entry = workspace.entry(path)
    before = b""
    if entry is not None and entry.size <= MAX_FILE_BYTES:
        before = workspace.content(path, entry)
    if is_binary(before):
        before = b""
    return ctx.write_bytes(path, TextFile(path, before).with_text(content))


@tool(effect="pure")
def edit_file(ctx: CallContext, path: str, old: str, new: str) -> str:
    """Replace the one place where `old` stands in a file by `new`."""
    workspace = ctx.workspace
    _require_text_suffix(workspace.writable(path))
    path, entry = workspace.find(path)
    require_size(path, entry.size)
    content = workspace.content(path, entry)
    if is_binary(content):
        raise ToolError(f"{path} is not a text file, so it cannot be edited")
    return ctx.write_bytes(path, TextFile(path, content).with_replacement(old, new))


def _is_text(path: str) -> bool:
    return reader_of(path) in (None, "html") or suffix_of(path) in (".eml", ".mbox", ".mht", ".mhtml", ".rtf")


def _require_text_suffix(path: str) -> None:
    if not _is_text(path) or suffix_of(path) == ".parquet":
        raise ToolError(f"{path} would not open if it held plain text; write a whole .md or .docx, or use write_table")


@tool(effect="pure")
def query_tables(ctx: CallContext, sql: str, layouts: dict[str, Layout] | None = None) -> list[dict[str, Any]]:
    """Run one DuckDB SELECT. orders.csv is the table orders, and a for_each task in `needs` is the table of its id."""
    from goalgraph_workers.files.tables.query import run_query

    return run_query(ctx.workspace, sql, layouts).records()


@tool(effect="pure")
def write_table(
    ctx: CallContext,
    path: str,
    rows: list[dict[str, Any] | list[Any] | None] | None = None,
    sql: str | None = None,
    layouts: dict[str, Layout] | None = None,
) -> str:
    """Write a .csv or .xlsx file from `rows`, each an object from column name to value, or from a SELECT in `sql`."""
    from goalgraph_workers.files.tables.writer import table_bytes

    if rows is not None and not sql:
        return ctx.write_bytes(path, table_bytes(path, rows))
    if rows or not sql:
        raise ToolError("give either `rows`, or `sql` with a query as for query_tables")
    from goalgraph_workers.files.tables.query import run_query

    result = run_query(ctx.workspace, sql, layouts)
    return ctx.write_bytes(path, table_bytes(path, [result.columns, *result.rows]))
