"""The one tool that the benchmarks' tasks call."""

import asyncio

from goalgraph import tool


@tool(effect="pure")
async def sleep(seconds: float = 0) -> None:
    if seconds:
        await asyncio.sleep(seconds)
