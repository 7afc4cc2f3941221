"""From sums worked out in words to one formula.

A small model picks its steps better in its own words than in any form. Its results serve only to link the steps.
"""

import ast
import re
from collections.abc import Collection

from goalgraph_shared.phrases import NUMBER, sentences

LITERAL = re.compile(r"(?:(?<![\d)] )-)?\d+(?:\.\d+)?")

_NUMBER = r"-?\d+(?:\.\d+)?"
_TERM = rf"\(*{_NUMBER}\)*"
_STEP = re.compile(rf"(?P<equals>[=≈] ?)?(?:(?P<sum>{_TERM}(?: [-+*/] {_TERM})+)|(?P<number>{_NUMBER}))")
_TO_PLAIN_SUMS = [
    (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1) / (\2)"),
    (r"\\(times|cdot)|×|(?<= )x(?= [$\d(])", " * "),  # noqa: RUF001
    (r"\\div|÷", " / "),
    (r"\\(left|right|boxed|text)|[$€£{}\\]|\*\*|Step \d+|\([^\W\d][^()]*\)", ""),
    (r"(?<=\d),(?=\d{3})", ""),
    (r"(?<=\d)% of ", "% * "),
    (r"(?<=[\d)]) *([+*/]) *(?=[\d(])", r" \1 "),
    (r" +", " "),
    # A number may have its unit after it, as in "14 laps * 3.5 km/lap".
    (r"(?<=[\d)])(?:[ /]?[^\W\d]++){1,5}(?=\)| [-+*/=] )", ""),
    (r"\b100%", "100"),
    (r"(\d+(?:\.\d+)?)%(?=\)| [-+*/] )|(?<=[-+*/] )(\d+(?:\.\d+)?)%", r"(\1\2 / 100)"),
]
_ROUNDS = re.compile(r"\bround(?:ed|ing)?(?: it| this)? (up|down)\b")
_MAX_FORMULA_CHARS = 300


def formula_of(working: str, known: Collection[str]) -> str | None:
    """The formula of its conclusion. None unless that is whole, rests on known numbers alone, and is not negative."""
    for pattern, plain in _TO_PLAIN_SUMS:
        working = re.sub(pattern, plain, working)
    results: dict[str, str | None] = {}
    formula, is_open = None, False
    for step in _STEP.finditer(working):
        if step["sum"]:
            whole = _whole(step["sum"], results, known)
            # In "2 * (45 + 30) = 2 * 75" the second sum is the first one, partly worked out.
            formula, is_open = whole or (formula if is_open and step["equals"] else None), True
        elif is_open and step["equals"]:
            formula = None if step["number"].startswith("-") else formula
            results.setdefault(_shortest(step["number"]), formula)
            is_open = False
    conclusion = [_shortest(each) for each in NUMBER.findall("".join(sentences(working)[-1:]))]
    if not results and formula is None:
        return next((each for each in reversed(conclusion) if each in known), None)
    formula = next((results[each] for each in reversed(conclusion) if each in results and each not in known), formula)
    if formula and "/" in formula and (rounds := _ROUNDS.search(working)):
        return f"{'ceil' if rounds[1] == 'up' else 'floor'}({formula})"
    return formula


def _whole(expression: str, results: dict[str, str | None], known: Collection[str]) -> str | None:
    """With each earlier result replaced by the sum that gave it."""

    def source(literal: re.Match[str]) -> str:
        earlier = results.get(_shortest(literal[0]))
        return f"({earlier})" if earlier else _shortest(literal[0])

    if len(formula := LITERAL.sub(source, expression)) > _MAX_FORMULA_CHARS:
        return None
    try:
        ast.parse(formula, mode="eval")
    except SyntaxError:
        return None
    return formula if all(each in known for each in LITERAL.findall(formula)) else None


def _shortest(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number
