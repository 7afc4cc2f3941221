"""What the units of a question say about its formula. A small model does not notice when they do not fit."""

import ast

from goalgraph_orchestrator.planner.narrow.sums.figures import MONEY, Figure
from goalgraph_orchestrator.planner.narrow.sums.wording import asks_count, asks_money, asks_percent, per_what
from goalgraph_shared.phrases import NUMBER, keywords


class _Clash(Exception):
    """Money was added to something that is not money."""


def ratio(question: str, figures: list[Figure]) -> str | None:
    """For "nurses per bed" and two figures, of which one counts beds: the other, divided by that one."""
    if not (unit := per_what(question)) or len(figures) != 2 or NUMBER.search(question):
        return None
    counts = [bool(unit & each.unit) for each in figures]
    if sum(counts) != 1 or any(each.per and not each.per & keywords(question) - unit for each in figures):
        return None
    return " / ".join(each.digits for each in (figures[::-1] if counts[0] else figures))


def units_fit(formula: str, question: str, figures: list[Figure]) -> bool:
    """Whether it gives money just when that is asked for. Other units are named in too many ways to be checked."""
    money = {float(each.digits) for each in figures if each.unit == MONEY and not each.per & MONEY}
    if not money or money & {float(each.digits) for each in figures if each.unit != MONEY}:
        return True
    try:
        power = _power_of_money(ast.parse(formula, mode="eval").body, money)
    except _Clash:
        return False
    return power == 1 if asks_money(question) else power == 0 or not (asks_count(question) or asks_percent(question))


def _power_of_money(node: ast.expr, money: set[float]) -> int:
    match node:
        case ast.Constant(value):
            return int(value in money)
        case ast.UnaryOp(operand=inner) | ast.Call(args=[inner]):
            return _power_of_money(inner, money)
        case ast.BinOp(left, operator, right):
            one, other = _power_of_money(left, money), _power_of_money(right, money)
            if isinstance(operator, ast.Mult | ast.Div):
                return one + other if isinstance(operator, ast.Mult) else one - other
            if one == other:
                return one
    raise _Clash
