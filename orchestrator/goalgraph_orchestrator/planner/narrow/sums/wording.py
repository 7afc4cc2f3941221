"""What the wording of an English question says about the number that it asks for."""

import re

from goalgraph_shared.excerpts import Excerpt
from goalgraph_shared.phrases import keywords

_NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
# "The two depots" counts what is to be added up, and is no factor.
_COUNT = re.compile(rf"(?<!the )(?<!all )\b({'|'.join(_NUMBER_WORDS)})\b(?!-)", re.IGNORECASE)
_YEARS = re.compile(r"\b(a|one|the first|\d{1,2}) years?\b", re.IGNORECASE)
_MONEY_WORDS = r"cost|price|pay|paid|spend|charge|fee|bill|cheap|expens|earn|profit|budget|money|dollars|euros"
_MONEY_NOUNS = r"(value|worth|revenue|income|sales|fare|rent|salary|wages?)\b"
_PERIODS = {
    each.split()[0]: keywords(each)
    for each in ("hour", "day daily", "week", "month", "quarter", "year annual annually")
}
_MEASURES = r"(second|minute|hour|day|week|month|year|\w*(lit|met)(re|er)|\w*gram|kilo|ton|tonne|mile|gallon|\w*byte)s"


def asks_percent(question: str) -> bool:
    return _says(question, r"(what|how many) per ?cent")


def asks_count(question: str) -> bool:
    return _says(question, r"how many\b(?! dollars| euros)")


def asks_money(question: str) -> bool:
    how_much = r"how much (is|are|was|do|does|did|will|of|more|less)\b(?!.*weigh)"
    said = _says(question, f"{_MONEY_WORDS}|{_MONEY_NOUNS}|{how_much}")
    return said and not asks_count(question) and not asks_percent(question)


def asks_dates(question: str) -> bool:
    return _says(question, r"(many|more|which|what) year|how (much )?(old|young|long\b|earlier|later)|(age|when)\b")


def asks_year(question: str) -> bool:
    return _says(question, r"(which|what) year\b")


def asks_gap(question: str) -> bool:
    """Whether the answer is a distance between two numbers, which has no sign."""
    return _says(question, r"difference|how (many|much)\b.* than\b|how many \w+ (before|after|earlier|later|apart)\b")


def per_what(question: str) -> set[str]:
    """The bed of "nurses per bed"."""
    return keywords(" ".join(re.findall(r"\bper (?!cent\b)(\w+)", question, re.IGNORECASE)[:1]))


def periods_in(words: set[str]) -> set[str]:
    return {period for period, stems in _PERIODS.items() if stems & words}


def rounding(question: str) -> str | None:
    """For things that come whole, those that are needed are rounded up, and those that one can have down."""
    if _says(question, r"how many (full|whole|complete)\b"):
        return "floor"
    is_measured = _says(question, rf"how many (\w+ )?{_MEASURES}\b|(per|average)\b")
    if is_measured or not _says(question, r"how many [a-z]{3,}s\b"):
        return None
    if _says(question, r"need|requir|does it take"):
        return "ceil"
    return "floor" if _says(question, r"(can|fit)\b") else None


def takes_in_everything(question: str) -> bool:
    """Whether it is about all amounts of a kind, and not just those that it lists."""
    sweeping = r"(total|whole|overall|altogether|in all|left|remain\w*|still|profit)\b"
    return _says(question, sweeping) and " and " not in question


def is_over_months(question: str, excerpts: list[Excerpt]) -> bool:
    """Whether it asks about a span of time, of things that go by the month."""
    return re.search(r"\d months", in_digits(question, excerpts)) is not None


def in_digits(question: str, excerpts: list[Excerpt]) -> str:
    """Numbers as digits and, where the passages go by the month, years as months too."""
    question = _COUNT.sub(lambda word: str(_NUMBER_WORDS.index(word[0].lower()) + 2), question)
    if not any("month" in each.text.lower() for each in excerpts):
        return question
    return _YEARS.sub(lambda span: f"{span[0]} ({12 * int(span[1]) if span[1].isdigit() else 12} months)", question)


def _says(question: str, words: str) -> bool:
    return re.search(rf"\b({words})", question, re.IGNORECASE) is not None
