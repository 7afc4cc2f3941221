"""Tools for the task's files."""

import io
from itertools import islice

from goalgraph_shared.text import is_binary
from goalgraph_workers.context import ToolContext
from goalgraph_workers.editing import TextFile
from goalgraph_workers.readers import load_document, plain_text
from goalgraph_workers.readers.document import MAX_FILE_BYTES, require_size, suffix_of
from goalgraph_workers.search import Passage, search_among
from goalgraph_workers.tooling import ToolError, tool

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
