"""Tools for the task's files."""

from goalgraph_workers.context import ToolContext
from goalgraph_workers.search import Passage, search
from goalgraph_workers.tooling import ToolError, tool


@tool(effect="pure")
def list_files(ctx: ToolContext, pattern: str = "**") -> list[str]:
    """List the paths that match a glob pattern."""
    return ctx.list_files(pattern)


@tool(effect="pure")
def read_file(ctx: ToolContext, path: str, start_line: int | None = None, end_line: int | None = None) -> str:
    """Read a file as text, whole or between two line numbers."""
    lines = ctx.read_text(path).splitlines(keepends=True)
    return "".join(lines[max(start_line or 1, 1) - 1 : end_line])


@tool(effect="pure")
def search_files(ctx: ToolContext, query: str) -> list[Passage]:
    """Find the passages that best match some keywords."""
    return search(ctx._workspace, query, 5)


@tool(effect="pure")
def write_file(ctx: ToolContext, path: str, content: str) -> str:
    """Create or replace a text file."""
    return ctx.write_text(path, content)


@tool(effect="pure")
def edit_file(ctx: ToolContext, path: str, old: str, new: str) -> str:
    """Replace the one place where `old` stands in a file by `new`."""
    text = ctx.read_text(path)
    if (count := text.count(old)) != 1:
        raise ToolError(f"the old text stands {count} times in {path}; quote enough for exactly one place")
    return ctx.write_text(path, text.replace(old, new))
