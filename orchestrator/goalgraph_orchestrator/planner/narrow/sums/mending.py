"""The slips in a small model's formula that the question and the units show how to mend."""

import re

from goalgraph_orchestrator.planner.narrow.sums.figures import MONEY, Figure
from goalgraph_orchestrator.planner.narrow.sums.wording import asks_gap, asks_percent, periods_in, rounding
from goalgraph_orchestrator.planner.narrow.sums.working import LITERAL

_SCALED_SUM = re.compile(r"(?P<sum>[\d.]+(?: [-+] [\d.]+)+) (?P<operator>[*/]) (?P<factor>[\d.]+)")
_ROUNDED = re.compile(r"(?:ceil|floor)\((.*)\)")


def mended(formula: str, question: str, figures: list[Figure]) -> str:
    formula = _by_the_month(formula, question, figures) or _with_brackets(formula, figures)
    if asks_percent(question) and "/" in formula and "100" not in LITERAL.findall(formula):
        formula = f"({formula}) * 100"
    if asks_gap(question) and " - " in formula:
        formula = f"abs({formula})"
    if "/" in formula and (function := rounding(question)):
        formula = f"{function}({rounded[1] if (rounded := _ROUNDED.fullmatch(formula)) else formula})"
    return formula


def _by_the_month(formula: str, question: str, figures: list[Figure]) -> str | None:
    """Of the charges that it adds up, the monthly ones count once a month, and those with no period once."""
    literals = LITERAL.findall(formula)
    charges = [each for each in figures if each.unit == MONEY and each.digits in literals]
    monthly = [each.digits for each in charges if "month" in periods_in(each.words)]
    once = [each.digits for each in charges if not each.per and not periods_in(each.words)]
    if not (months := re.search(r"(\d+) months", question)) or not monthly or re.search("[-/]", formula):
        return None
    if len(monthly + once) != len(charges) or not set(literals) <= {*monthly, *once, months[1]}:
        return None
    return " + ".join([*(f"{each} * {months[1]}" for each in monthly), *once])


def _with_brackets(formula: str, figures: list[Figure]) -> str:
    """In "48 + 62 / 2", what divides one amount divides all. So does what multiplies rates, as days do daily ones."""
    by_digits = {each.digits: each for each in figures}
    if not (found := _SCALED_SUM.fullmatch(formula)) or not set(terms := found["sum"].split()[::2]) <= by_digits.keys():
        return formula
    rates, factor = [by_digits[each].per for each in terms], by_digits.get(found["factor"])
    if found["operator"] == "/":
        is_shared = all(each == rates[0] for each in rates)
    else:
        is_shared = factor is not None and all(factor.unit & each for each in rates)
    return f"({found['sum']}) {found['operator']} {found['factor']}" if is_shared else formula
