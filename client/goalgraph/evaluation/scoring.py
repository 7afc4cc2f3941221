"""How near an answer is to the expected one."""

import math
import re
import string
from collections import Counter
from typing import Any

from goalgraph_shared.jsondata import as_text

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_VERDICTS = (["yes"], ["no"])
NUMBER = re.compile(r"(?:(?<![\w)-])-)?(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")


def as_number(written: str) -> int | float:
    number = float(digits := written.replace(",", ""))
    return number if "." in digits else int(digits)


def words(answer: Any) -> list[str]:
    """Without case, punctuation and articles, as question-answering benchmarks compare them."""
    found = as_text(answer).lower().translate(_NO_PUNCTUATION).split()
    return [word for word in found if word not in ("a", "an", "the")] or found


def is_right(answer: Any, expected: Any) -> bool:
    if isinstance(expected, dict | list):
        return bool(answer == expected)
    if isinstance(expected, bool):
        return words(answer) in ([as_text(expected)], ["yes" if expected else "no"])
    if isinstance(expected, str) and not NUMBER.fullmatch(expected):
        return words(answer) == words(expected) and bool(words(answer) or answer == expected)
    # The answer may carry a unit, and more decimals than the expected number has.
    wanted = as_number(expected) if isinstance(expected, str) else expected
    found = [answer] if type(answer) in (int, float) else list(map(as_number, NUMBER.findall(as_text(answer))))
    decimals = len(re.sub(r"^[^.]*\.?|0+$", "", f"{wanted:.12f}"))
    slack = 0.5 * 10**-decimals if decimals > 1 else 0
    return len(found) == 1 and math.isclose(found[0], wanted, abs_tol=slack)


def f1(answer: Any, expected: Any) -> float:
    """The overlap of words. A number, a yes or a no is right or wrong."""
    if is_right(answer, expected):
        return 1.0
    given, wanted = words(answer), words(expected)
    if not isinstance(expected, str) or NUMBER.fullmatch(expected) or given in _VERDICTS or wanted in _VERDICTS:
        return 0.0
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def mentions(data: Any, expected: Any) -> bool:
    wanted = " ".join(words(expected))
    return bool(wanted) and re.search(rf"\b{re.escape(wanted)}\b", " ".join(words(data))) is not None
