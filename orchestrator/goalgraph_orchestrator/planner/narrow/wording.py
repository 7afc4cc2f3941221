"""A question and its passages, put so that a small model is more likely to write the right formula."""

import re

from goalgraph_shared.excerpts import Excerpt
from goalgraph_shared.phrases import NUMBER, keywords

_NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
# "The two depots" counts what is to be added up, and is no factor.
_COUNT = re.compile(rf"(?<!the )(?<!all )\b({'|'.join(_NUMBER_WORDS)})\b(?!-)", re.IGNORECASE)
_YEARS = re.compile(r"\b(a|one|the first|\d{1,2}) years?\b", re.IGNORECASE)
_ABOUT_MONEY = re.compile(r"\b(cost|price|pay|paid|spend|charge|fee|cheap|expens|earn|profit|budget)|how much", re.I)
_MONEY = re.compile(r"[$€£¥%]|\b(dollars?|euros?|pounds?|USD|EUR|GBP|cost\w*|price|fees?|charges?)\b", re.IGNORECASE)


def in_digits(question: str, excerpts: list[Excerpt]) -> str:
    """Numbers as digits and, where the passages go by the month, years as months too."""
    question = _COUNT.sub(lambda word: str(_NUMBER_WORDS.index(word[0].lower()) + 2), question)
    if not any("month" in each.text.lower() for each in excerpts):
        return question
    return _YEARS.sub(lambda span: f"{span[0]} ({12 * int(span[1]) if span[1].isdigit() else 12} months)", question)


def without_distractions(excerpts: list[Excerpt], question: str) -> list[Excerpt]:
    """The model tends to use every number that it sees, so those of unrelated sentences are left out."""
    wanted, is_about_money = keywords(question), _ABOUT_MONEY.search(question)

    def is_related(sentence: str) -> bool:
        return bool(wanted & keywords(sentence) or (is_about_money and _MONEY.search(sentence)))

    shorter = []
    for excerpt in excerpts:
        with_numbers = [each for each in excerpt.sentences if NUMBER.search(each)]
        kept = list(filter(is_related, with_numbers)) or with_numbers
        shorter.append(Excerpt(excerpt.path, [each for each in excerpt.sentences if each in kept or each[:2] == "##"]))
    return shorter
