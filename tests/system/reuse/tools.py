"""Deterministic tools over files. Each call is logged, so a test can count what really ran."""

from typing import Any

from goalgraph import ToolContext, ToolError, tool
from tests.tools import log_call


@tool(effect="pure")
def tally(
    ctx: ToolContext, given: list[Any], read: str = "", names: str = "", write: str = "", modulo: int = 99
) -> int:
    """Add up the given numbers, the number in a file and a count of files; write the sum to a file."""
    total = sum(sum(each) if isinstance(each, list) else each or 0 for each in given)
    seen = None
    if read:
        try:
            seen = ctx.read_text(read)
            total += int(seen)
        except ToolError:
            total += 1
    listed = ctx.list_files(names) if names else []
    total += len(listed)
    log_call(ctx, "tally", saw=[given, read, seen, listed])
    if write:
        ctx.write_text(write, str(total))
    return total % modulo


def by_rules(goal, files):
    """A planner."""
    if goal == "Read every file":
        tasks = [
            {"id": f"f{n}", "role": "clerk", "tool": "read_file", "args": {"path": each}}
            for n, each in enumerate(files)
        ]
        return {"tasks": tasks}
    if goal.startswith("Double "):
        return {"recipe": "double", "inputs": {"n": int(goal.split()[1])}}
    return None
