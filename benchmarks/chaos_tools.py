"""The tools of the chaos run. The log that they write is the record of what really happened."""

import json
import os
import time
from pathlib import Path

from goalgraph import ToolContext, tool

LOG = "effects.jsonl"
OLD_TOOLS = "CHAOS_OLD_TOOLS"
_WORK_SECONDS = 0.3


if os.environ.get(OLD_TOOLS):

    @tool(effect="pure")
    def add(a: int, b: int) -> int:
        return a + b
else:

    @tool(effect="pure")
    def add(a: int, b: int, c: int = 0) -> int:
        return a + b + c


@tool(effect="idempotent")
def store(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "store", cents)


@tool(effect="irreversible")
def pay(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "pay", cents)


@tool(effect="irreversible")
def pay_oddly(ctx: ToolContext, cents: int) -> object:
    return [float("nan"), b"\xff", object()][_take_effect(ctx, "pay", cents) % 3]


def _take_effect(ctx: ToolContext, name: str, cents: int) -> int:
    """In the middle of the call, so that a fault can come on either side of it."""
    for entry in (f"{name} begun", name):
        with Path(LOG).open("a") as log:
            log.write(
                json.dumps({"goal": ctx.goal_id, "tool": entry, "key": ctx.idempotency_key, "cents": cents}) + "\n"
            )
        time.sleep(_WORK_SECONDS)
    return cents
