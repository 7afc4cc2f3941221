"""A tool's `approval` given as a function of the call."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from goalgraph_shared.contracts.approval import Verdict
from goalgraph_shared.text import printable, shorten
from goalgraph_shared.toolkit import ToolContext, context_parameter
from goalgraph_workers.tools.functions import arguments_taken_by
from goalgraph_workers.tools.threads import ToolThreads
from goalgraph_workers.tools.toolbox import Toolbox

_MAX_REASON_CHARS = 500


async def verdict_of(
    rule: Callable[..., Any], arguments: dict[str, Any], ctx: ToolContext, threads: ToolThreads, toolbox: Toolbox
) -> Verdict:
    """A rule that raises asks, because the call that it could not judge may be the very one that it is there for."""
    try:
        answer = await threads.run(partial(rule, **_arguments_for(rule, arguments, ctx)))
        if inspect.isawaitable(answer):
            answer = await answer
        asks = bool(answer)
    except (Exception, SystemExit) as error:
        return _asking(f"its approval rule raised {toolbox.describe_error(error)}")
    if not asks:
        return Verdict(asks=False)
    if isinstance(answer, str):
        return _asking(toolbox.secrets.hide(answer))
    return _asking("its approval rule asks for it")


def _asking(reason: str) -> Verdict:
    return Verdict(asks=True, reason=shorten(printable(reason), _MAX_REASON_CHARS))


def _arguments_for(rule: Callable[..., Any], arguments: dict[str, Any], ctx: ToolContext) -> dict[str, Any]:
    given = arguments_taken_by(rule, arguments)
    if name := context_parameter(rule):
        given[name] = ctx
    return given
