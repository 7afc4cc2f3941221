"""Deciding between options by their numbers, which no model should be trusted with."""

from typing import Literal

from goalgraph_workers.tooling import ToolError, tool


@tool(effect="pure")
async def compare(numbers: dict[str, float], pick: Literal["lowest", "highest"]) -> str:
    """Name the option with the lowest or the highest number. Options that tie are all named."""
    if not numbers:
        raise ToolError("there is nothing to compare; give a number for each option")
    best = (min if pick == "lowest" else max)(numbers.values())
    winners = [name for name, number in numbers.items() if number == best]
    return winners[0] if len(winners) == 1 else f"{' and '.join(winners)} (a tie)"
