"""The tools of the chaos run. The log that they write is the record of what really happened."""

import json
import os
import time
import uuid
from pathlib import Path

from goalgraph import ToolContext, ToolError, tool

LOG = "effects.jsonl"
OLD_TOOLS = "CHAOS_OLD_TOOLS"
WORKER_NAME = "CHAOS_WORKER"
WORK_SECONDS = 0.25


if os.environ.get(OLD_TOOLS):

    @tool(effect="pure")
    def add(a: int, b: int) -> int:
        return a + b
else:

    @tool(effect="pure")
    def add(a: int, b: int, c: int = 0) -> int:
        return a + b + c


@tool(effect="pure")
def give_up(cents: int) -> int:
    raise ToolError(f"no account can be opened for {cents}")


@tool(effect="idempotent")
def store(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "store", cents, cents)


@tool(effect="irreversible", approval=False)
def pay(ctx: ToolContext, cents: int) -> int:
    return _take_effect(ctx, "pay", cents, cents)


@tool(effect="irreversible", approval=False)
def pay_oddly(ctx: ToolContext, cents: int) -> object:
    return [float("nan"), b"\xff", object()][_take_effect(ctx, "pay", cents, cents) % 3]


def release(ctx: ToolContext, result: int, cents: int) -> None:
    _take_effect(ctx, "release", cents, result)


@tool(undo=release)
def book(ctx: ToolContext, cents: int) -> int:
    """Gives a new booking number each time."""
    return _take_effect(ctx, "book", cents, uuid.uuid4().int % 10**12)


def _take_effect(ctx: ToolContext, name: str, cents: int, result: int) -> int:
    """The effect comes in the middle of the call, so that a fault can come on either side of it."""
    call = {"goal": ctx.goal_id, "tool": name, "key": ctx.idempotency_key, "cents": cents, "result": result}
    caller = {"worker": os.environ[WORKER_NAME], "pid": os.getpid()}
    for has_happened in (False, True):
        with Path(LOG).open("a") as log:
            log.write(json.dumps(call | caller | {"has_happened": has_happened}) + "\n")
        time.sleep(WORK_SECONDS)
    return result
