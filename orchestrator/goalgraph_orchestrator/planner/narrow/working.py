"""From sums worked out in words to one formula.

A small model picks its steps better in words than in a formula. Its results serve only to link the steps.
"""

import ast
import re
from collections.abc import Collection

from goalgraph_shared.phrases import NUMBER, sentences

LITERAL = re.compile(r"(?:(?<![\d)] )-)?\d+(?:\.\d+)?")

_TERM = r"\(*-?\d+(?:\.\d+)?\)*"
# A number may have its unit after it, as in "140 loaves * 4.50 = 630".
_UNIT = r"(?: [^\W\d]+){0,3}"
_EQUATION = re.compile(rf"((?:{_TERM}{_UNIT} [-+*/] )+{_TERM}){_UNIT} = (?:[^=a-z]+ = )*(-?\d+(?:\.\d+)?)")


def formula_of(working: str, known: Collection[str]) -> str | None:
    """None unless it is whole, rests on the known numbers alone, and does not come out below zero."""
    text = NUMBER.sub(lambda number: number[0].replace(",", ""), re.sub("[$€£]", "", working))
    text = re.sub(r" [x×] (?=[\d(])", " * ", text)  # noqa: RUF001
    results: dict[str, str] = {}
    formula = next(reversed(NUMBER.findall("".join(sentences(text)[-1:]))), "")
    for expression, result in _EQUATION.findall(text):
        bare = re.sub(r" [^\W\d]+", "", expression)
        formula = LITERAL.sub(lambda each: f"({results[each[0]]})" if each[0] in results else each[0], bare)
        results[result] = formula
        if result.startswith("-"):
            return None
    is_grounded = all(each in known for each in LITERAL.findall(formula))
    return formula if is_grounded and _is_whole(formula) else None


def _is_whole(formula: str) -> bool:
    try:
        tree = ast.parse(formula, mode="eval")
    except SyntaxError:
        return False
    return not any(isinstance(node, ast.Call) for node in ast.walk(tree))
