"""The tools of the chaos run. The log that they write is the record of what really happened."""

import json
import time
from pathlib import Path

from goalgraph import ToolContext, tool

LOG = "effects.jsonl"
_WORK_SECONDS = 0.3


@tool(effect="pure")
def add(a: int, b: int) -> int:
    return a + b


@tool(effect="idempotent")
def store(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "store", cents)


@tool(effect="irreversible")
def pay(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "pay", cents)


def _take_effect(ctx: ToolContext, name: str, cents: int) -> int:
    """In the middle of the call, so that a fault can come on either side of it."""
    for entry in (f"{name} begun", name):
        with Path(LOG).open("a") as log:
            log.write(
                json.dumps({"goal": ctx.goal_id, "tool": entry, "key": ctx.idempotency_key, "cents": cents}) + "\n"
            )
        time.sleep(_WORK_SECONDS)
    return cents
