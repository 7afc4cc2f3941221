"""Arithmetic as a tool."""

from goalgraph_shared.arithmetic import value_of
from goalgraph_shared.problems import InvalidInput
from goalgraph_workers.tooling import ToolError, tool


@tool(effect="pure")
async def calculate(expression: str | float | dict[str, str | float]) -> int | float | dict[str, int | float]:
    """Evaluate one formula, or several by name: + - * / // % **, abs, min, max, sum, mean, round, floor, ceil, sqrt."""
    try:
        if isinstance(expression, dict):
            return {name: value_of(str(each)) for name, each in expression.items()}
        return value_of(str(expression))
    except InvalidInput as error:
        raise ToolError(str(error)) from None
