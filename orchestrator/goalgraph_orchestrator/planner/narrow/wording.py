"""What the wording of an English question says about the number that it asks for."""

import re

from goalgraph_shared.excerpts import Excerpt

_NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
# "The two depots" counts what is to be added up, and is no factor.
_COUNT = re.compile(rf"(?<!the )(?<!all )\b({'|'.join(_NUMBER_WORDS)})\b(?!-)", re.IGNORECASE)
_YEARS = re.compile(r"\b(a|one|the first|\d{1,2}) years?\b", re.IGNORECASE)
_MONEY_WORDS = r"cost|price|pay|paid|spend|charge|fee|bill|cheap|expens|earn|profit|budget|money|dollars|euros"


def asks_percent(question: str) -> bool:
    return _says(question, r"(what|how many) per ?cent")


def asks_count(question: str) -> bool:
    return _says(question, r"how many\b(?! dollars| euros)")


def asks_money(question: str) -> bool:
    said = _says(question, rf"{_MONEY_WORDS}|how much (is|are|was|do|does|did|will|of|more|less)\b")
    return said and not asks_count(question) and not asks_percent(question)


def asks_dates(question: str) -> bool:
    return _says(question, r"(many|more|which|what) year|how (much )?(old|young|long\b|earlier|later)|(age|when)\b")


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
