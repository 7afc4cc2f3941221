"""Arithmetic as a tool."""

from goalgraph_shared.arithmetic import value_of
from goalgraph_shared.problems import InvalidInput
from goalgraph_workers.tooling import ToolError, tool


@tool(effect="pure")
async def calculate(expression: str | float) -> int | float:
    """Evaluate arithmetic: + - * / // % **, and abs, min, max, sum, mean, round, floor, ceil, sqrt, log."""
    try:
        return value_of(str(expression))
    except InvalidInput as error:
        raise ToolError(str(error)) from None
