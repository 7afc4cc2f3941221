"""Tools that misbehave, or that can be caught in mid-call."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from goalgraph import RetryableError, ToolContext, ToolError, tool
from tests.tools import earlier_calls, log_call, wait_for_gate


@tool(effect="idempotent")
def upsert(ctx: ToolContext, gate: str | None = None) -> str:
    log_call(ctx, "upsert")
    wait_for_gate(ctx, gate)
    return "stored"


def find_transfer(ctx: ToolContext, gate: str, is_early: bool) -> str | None:
    return "found" if any(each["key"] == ctx.idempotency_key for each in earlier_calls(ctx, "transfer")) else None


@tool(reconcile=find_transfer)
def transfer(ctx: ToolContext, gate: str, is_early: bool) -> str:
    """Takes effect before the gate, or after it."""
    log_call(ctx, "transfer" if is_early else "transfer begun")
    wait_for_gate(ctx, gate)
    if not is_early:
        log_call(ctx, "transfer")
    return "made"


@tool
def shaky_payment(ctx: ToolContext, is_safe: bool) -> str:
    log_call(ctx, "shaky_payment")
    if len(earlier_calls(ctx, "shaky_payment")) == 1:
        raise RetryableError("nothing was sent") if is_safe else ConnectionError("no reply")
    return "paid"


@tool(effect="pure")
def poison(ctx: ToolContext) -> None:
    log_call(ctx, "poison")
    os.kill(os.getpid(), signal.SIGKILL)


@tool(effect="read")
def hang(ctx: ToolContext) -> None:
    log_call(ctx, "hang")
    threading.Event().wait()


@tool(effect="read")
async def block_the_loop(ctx: ToolContext, unless_gate: str) -> str:
    is_open = Path(f"gate-{unless_gate}").exists()
    log_call(ctx, "block_the_loop")
    if not is_open:
        threading.Event().wait()
    return "free"


@tool(effect="read")
async def leave() -> None:
    sys.exit(3)


@tool(effect="pure")
def long_text(letter: str, count: int = 20_000) -> str:
    return letter * count


@tool(effect="idempotent")
def awkward(kind: str) -> Any:
    if kind == "error":
        raise ToolError("a \0 and a \ud800")
    return {"nul": {"k\0": "a\0b"}, "nan": [float("nan")], "surrogate": ["a\ud800"]}[kind]
