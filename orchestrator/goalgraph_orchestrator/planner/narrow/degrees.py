"""Which end of a scale a goal asks for. A small model gets this backwards too often to be asked where words decide."""

import re


def _graded(stems: str) -> str:
    return f"({stems})(r|st)"


_LOW = "less|least|affordable|economical|" + _graded("fewe|cheape|smalle|lowe|shorte|lighte|close|neare|earlie|soone")
_HIGH = "more|most|" + _graded("deare|pricie|large|bigge|highe|longe|talle|heavie|wide|deepe|f[au]rthe|greate|late")
_OLD, _YOUNG = _graded("olde"), _graded("younge|newe")
_FAST, _SLOW = _graded("faste|quicke"), _graded("slowe")

DEGREE = rf"\b({_LOW}|{_HIGH}|{_OLD}|{_YOUNG}|{_FAST}|{_SLOW}|first|last|better|best|worse|worst)\b"


def asks_about_age(goal: str) -> bool:
    return _says(goal, f"{_OLD}|{_YOUNG}")


def wanted_end(goal: str, measure: str) -> str | None:
    """`measure` asks for each option's number. The oldest has the lowest year, but the highest age."""
    is_date, is_duration = _says(measure, "which year|what year|when"), _says(measure, "how long|time|hours|days")
    rules = [
        (_OLD, is_date),
        (_YOUNG, not is_date),
        (_FAST, is_duration),
        (_SLOW, not is_duration),
        (_LOW, True),
        (_HIGH, False),
        ("first", True),
        ("last", False),
    ]
    # "Best in the first year" is no question about what came first.
    is_lowest = next((low for words, low in rules[: None if is_date else -2] if _says(goal, words)), None)
    return None if is_lowest is None else "lowest" if is_lowest else "highest"


def _says(text: str, words: str) -> bool:
    return re.search(rf"\b({words})\b", text, re.IGNORECASE) is not None
