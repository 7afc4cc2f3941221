"""The tools of the chaos run. The log that they write is the record of what really happened."""

import json
import time
from pathlib import Path

from goalgraph import ToolContext, tool

LOG = "effects.jsonl"
WORK_SECONDS = 0.15


@tool(effect="pure")
def add(a: int, b: int) -> int:
    time.sleep(WORK_SECONDS)
    return a + b


@tool(effect="idempotent")
def store(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "store", cents)


@tool(effect="irreversible")
def pay(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "pay", cents)


def _take_effect(ctx: ToolContext, name: str, cents: int) -> int:
    """In the middle of the call, so that a fault can come on either side of it."""
    time.sleep(WORK_SECONDS)
    with Path(LOG).open("a") as log:
        log.write(json.dumps({"goal": ctx.goal_id, "tool": name, "key": ctx.idempotency_key, "cents": cents}) + "\n")
    time.sleep(WORK_SECONDS)
    return cents
