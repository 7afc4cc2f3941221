"""Arithmetic in decimals, so that 0.1 + 0.2 is 0.3, and comparing by numbers. Nothing is ever executed."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from decimal import ROUND_HALF_UP, Decimal, DecimalException, localcontext
from typing import Any, Literal

from typing_extensions import TypedDict

from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.toolkit import ToolError, tool

_MAX_CHARS = 100_000
_MAX_EXPONENT = 300


def _round(number: Decimal, digits: Decimal = Decimal(0)) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP)


def _floor_divide(left: Decimal, right: Decimal) -> Decimal:
    return Decimal(math.floor(left / right))


def _over_all(function: Callable[[list[Decimal]], Any]) -> Callable[..., Any]:
    """Let a function take its numbers as one list, or as several arguments."""

    def call(*numbers: Any) -> Any:
        if isinstance(numbers[0], list):
            return function(numbers[0])
        return function(list(numbers))

    return call


_OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: _floor_divide,
    ast.Mod: lambda left, right: left - right * _floor_divide(left, right),
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "exp": Decimal.exp,
    "floor": math.floor,
    "len": len,
    "log": Decimal.ln,
    "log10": Decimal.log10,
    "max": _over_all(max),
    "mean": _over_all(lambda numbers: sum(numbers) / len(numbers)),
    "min": _over_all(min),
    "round": _round,
    "sqrt": Decimal.sqrt,
    "sum": _over_all(sum),
}


def value_of(expression: str) -> int | float:
    text = " ".join(expression.replace("^", "**").split())
    if len(text) > _MAX_CHARS:
        raise InvalidInput(f"the expression is longer than {_MAX_CHARS:,} characters")
    try:
        with localcontext(prec=60, Emax=_MAX_EXPONENT, Emin=-_MAX_EXPONENT):
            number = +_evaluate(ast.parse(text, mode="eval").body)
    except ZeroDivisionError:
        raise InvalidInput(f"{text[:200]!r} divides by zero") from None
    except DecimalException:
        raise InvalidInput(f"{text[:200]!r} has no value, or one too large to hold") from None
    except (SyntaxError, TypeError, ValueError, IndexError, RecursionError, MemoryError):
        raise InvalidInput(f"{text[:200]!r} is not arithmetic; use bare numbers, with no units or separators") from None
    if not number.is_finite():
        raise InvalidInput(f"{text[:200]!r} has no finite value")
    if number == number.to_integral_value():
        return int(number)
    return float(number)


def _evaluate(node: ast.expr) -> Decimal:
    # A long sum leans left, so walk down that side without recursing.
    pending = []
    while isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        pending.append(node)
        node = node.left
    number = _operand(node)
    for each in reversed(pending):
        number = _OPERATORS[type(each.op)](number, _evaluate(each.right))
    return number


def _operand(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return Decimal(str(value))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            if name not in _FUNCTIONS:
                raise InvalidInput(unknown("function", name, _FUNCTIONS))
            return Decimal(_FUNCTIONS[name](*map(_argument, args)))
    raise ValueError(node)


def _argument(node: ast.expr) -> Decimal | list[Decimal]:
    if isinstance(node, ast.List):
        return list(map(_evaluate, node.elts))
    return _evaluate(node)


def _with_values(formula: str, known: dict[str, float]) -> str:
    """A formula may use the names of those before it."""
    bracketed = {name: f"({value})" for name, value in known.items()}
    return re.sub(r"\b[^\W\d]\w*", lambda name: bracketed.get(name[0], name[0]), formula)


def _name_of_extreme(numbers: Mapping[str, float], pick: str) -> str:
    best = min(numbers.values()) if pick == "lowest" else max(numbers.values())
    winners = [name for name, number in numbers.items() if number == best]
    if len(winners) > 1:
        return f"{' and '.join(winners)} (a tie)"
    return winners[0]


def _extremes(values: dict[str, int | float]) -> dict[str, str]:
    if len(values) < 2:
        return {}
    return {"lowest": _name_of_extreme(values, "lowest"), "highest": _name_of_extreme(values, "highest")}


class Formula(TypedDict):
    name: str
    formula: str


@tool(effect="pure", trusted=True)
async def calculate(expression: str | float | list[Formula]) -> int | float | dict[str, int | float | str]:
    """Evaluate arithmetic: + - * / // % **, and abs, min, max, sum, mean, round, floor, ceil, sqrt, log."""
    try:
        if not isinstance(expression, list):
            return value_of(str(expression))
        values: dict[str, int | float] = {}
        for number, each in enumerate(expression, 1):
            name = each["name"]
            if name in values:
                name += f" {number}"
            values[name] = value_of(_with_values(each["formula"], values))
        return values | {name: each for name, each in _extremes(values).items() if name not in values}
    except InvalidInput as error:
        raise ToolError(str(error)) from None


@tool(effect="pure", trusted=True)
async def compare(numbers: dict[str, float], pick: Literal["lowest", "highest"]) -> str:
    """Name the option with the lowest or the highest number. Options that tie are all named."""
    if not numbers:
        raise ToolError("there is nothing to compare; give a number for each option")
    return _name_of_extreme(numbers, pick)
