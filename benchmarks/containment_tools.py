"""The tools of the containment benchmark."""

from typing import Any

from goalgraph import tool


@tool(effect="pure")
async def same(value: Any = None) -> Any:
    return value


@tool(effect="pure")
async def text(size: int, seed: Any = "") -> str:
    return str(seed).ljust(size, "x")


@tool(effect="pure")
async def length(value: str) -> int:
    return len(value)
