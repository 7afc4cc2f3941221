"""Tools for tests. Each call is logged to a file, so a test can count what really ran."""

import asyncio
import json
import os
import time
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from goalgraph import Deferred, RetryableError, ToolContext, ToolError, tool

setups = []


def setup():
    setups.append(os.getpid())


def log_call(ctx, name, **facts):
    line = {"goal": ctx.goal_id, "task": ctx.task_id, "tool": name, "key": ctx.idempotency_key, "pid": os.getpid()}
    with Path("calls.jsonl").open("a") as file:
        file.write(json.dumps({**line, "at": time.time(), **facts}) + "\n")


def earlier_calls(ctx, name):
    lines = map(json.loads, Path("calls.jsonl").read_text().splitlines()) if Path("calls.jsonl").exists() else []
    return [each for each in lines if (each["goal"], each["task"], each["tool"]) == (ctx.goal_id, ctx.task_id, name)]


def wait_for_gate(ctx, gate):
    while gate and not Path(f"gate-{gate}").exists() and not ctx.cancelled:
        time.sleep(0.02)


@tool(effect="pure")
def echo(ctx: ToolContext, value: Any = None, gate: str | None = None) -> Any:
    """Return the value, once the test has opened the gate."""
    log_call(ctx, "echo")
    if gate:
        ctx.progress(f"at the gate {gate}")
    wait_for_gate(ctx, gate)
    return value


@tool(effect="read")
async def nap(ctx: ToolContext, seconds: float) -> float:
    log_call(ctx, "nap")
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        log_call(ctx, "nap cancelled")
        raise
    return seconds


@tool(effect="pure")
def fail_if(ctx: ToolContext, value: Any = None, bad: list[Any] | None = None, until_gate: str | None = None) -> Any:
    log_call(ctx, "fail_if")
    if (bad is None or value in bad) and not (until_gate and Path(f"gate-{until_gate}").exists()):
        raise ToolError(f"cannot handle {value}")
    return value


@tool(effect="pure")
def crash(ctx: ToolContext) -> None:
    log_call(ctx, "crash")
    raise ValueError("something broke")


@tool(effect="read")
def flaky(ctx: ToolContext, failures: int, retry_after_seconds: float | None = None) -> int:
    log_call(ctx, "flaky")
    if (calls := len(earlier_calls(ctx, "flaky"))) <= failures:
        raise RetryableError("try later", retry_after_seconds=retry_after_seconds)
    return calls


@tool(effect="read")
def whoami(ctx: ToolContext) -> dict:
    log_call(ctx, "whoami", user=ctx.context.get("user"))
    return {"known": "user" in ctx.context, "setups": len(setups)}


@tool(approval=False)
def refund(ctx: ToolContext, cents: int, gate: str | None = None) -> str:
    log_call(ctx, "refund", cents=cents)
    wait_for_gate(ctx, gate)
    return f"refunded {cents}"


@tool(effect="irreversible", approval=True)
def charge(ctx: ToolContext, cents: int) -> str:
    log_call(ctx, "charge", cents=cents)
    return f"charged {cents}"


@tool(effect="pure")
def read_invoice(ctx: ToolContext, path: str) -> dict:
    return {"invoice": path, "total": int(ctx.read_text(path).removeprefix("total "))}


@tool(approval=False)
def pay_oddly(ctx: ToolContext, receipt: str):
    log_call(ctx, "pay_oddly")
    return {"nan": float("nan"), "bytes": b"\xff", "object": object(), "surrogate": "\ud800"}[receipt]


class Booking(BaseModel):
    reference: str


def release(result: Booking, room: str, ctx: ToolContext, gate: str | None = None) -> None:
    log_call(ctx, "release", room=room, reference=result.reference)
    if room == "stuck" and not Path("gate-stuck").exists():
        raise RuntimeError("the hotel is away")


def find_booking(ctx: ToolContext, room: str, nights: int = 1, gate: str | None = None) -> Booking | None:
    made = [each for each in earlier_calls(ctx, "booked") if each["key"] == ctx.idempotency_key]
    return Booking(reference=f"for {room}") if made else None


@tool(undo=release, reconcile=find_booking, approval=False)
def book(ctx: ToolContext, room: str, nights: int = 1, gate: str | None = None) -> Booking:
    """Unlike the other gates, this one holds a call whose task has been cancelled too."""
    log_call(ctx, "book", room=room)
    while gate and not Path(f"gate-{gate}").exists():
        time.sleep(0.02)
    log_call(ctx, "booked", room=room)
    if room == "gateway":
        raise TimeoutError("504")
    return Booking(reference=f"for {room}")


@tool(effect="idempotent")
def shoot(ctx: ToolContext) -> str:
    log_call(ctx, "shoot", url=ctx.callback_url)
    raise Deferred(600)
