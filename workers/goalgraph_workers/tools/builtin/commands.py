"""Tools that run code in the sandbox."""

from typing import Any

from goalgraph_shared.toolkit import tool
from goalgraph_workers.sandbox.commands import Ran, run, why_cannot_run
from goalgraph_workers.tools.context import CallContext
from goalgraph_workers.tools.obstacles import withheld_if


@tool(effect="pure")
@withheld_if(why_cannot_run)
def run_command(ctx: CallContext, command: str) -> Ran:
    """Run a shell command in the folder of the task's files. There is no network, and each call starts afresh."""
    return run(ctx, "shell", command)


@tool(effect="pure")
@withheld_if(why_cannot_run)
def run_python(ctx: CallContext, code: str, data: Any = None) -> Ran:
    """Run Python in the folder of the files, with no network. Print what you need. `data` becomes a variable."""
    return run(ctx, "python", code, data=data)
