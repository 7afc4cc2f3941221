"""The tools of the homes of format 0003. Stored approvals are bound to these definitions, so do not edit them."""

import json
import time
from pathlib import Path
from typing import Any

from goalgraph import Deferred, ToolContext, ToolError, tool

_YEARS_IN_SECONDS = 900_000_000


def log_call(ctx, name, **facts):
    line = {"goal": ctx.goal_id, "task": ctx.task_id, "tool": name, "key": ctx.idempotency_key, **facts}
    with Path("calls.jsonl").open("a") as file:
        file.write(json.dumps(line) + "\n")


def wait_for_gate(ctx, gate):
    while gate and not Path(f"gate-{gate}").exists() and not ctx.cancelled:
        time.sleep(0.02)


@tool(effect="pure")
def relay(ctx: ToolContext, value: Any = None, gate: str | None = None) -> Any:
    ctx.progress("waiting")
    Path(f"reached-{ctx.goal_id}").touch()
    wait_for_gate(ctx, gate)
    return value


@tool(effect="pure")
def break_until(gate: str) -> str:
    if not Path(f"gate-{gate}").exists():
        raise ToolError("it is broken")
    return "mended"


@tool(effect="irreversible")
def pay(ctx: ToolContext, cents: int, gate: str | None = None) -> str:
    log_call(ctx, "pay", cents=cents)
    wait_for_gate(ctx, gate)
    return f"paid {cents}"


@tool(effect="irreversible", approval=True)
def charge(ctx: ToolContext, cents: int, gate: str | None = None) -> str:
    log_call(ctx, "charge", cents=cents)
    wait_for_gate(ctx, gate)
    return f"charged {cents}"


@tool(effect="irreversible")
def render(ctx: ToolContext) -> str:
    log_call(ctx, "render", callback=ctx.callback_url.rpartition("/")[2])
    raise Deferred(_YEARS_IN_SECONDS)


@tool(effect="idempotent")
def upload(ctx: ToolContext, gate: str) -> str:
    log_call(ctx, "upload", callback=ctx.callback_url.rpartition("/")[2])
    wait_for_gate(ctx, gate)
    raise Deferred(_YEARS_IN_SECONDS)
