"""A question and its passages, put so that a small model is more likely to write the right formula."""

import re

from goalgraph_shared.excerpts import Excerpt, named_files
from goalgraph_shared.phrases import NUMBER, keywords, title_of

_NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
# "The two depots" counts what is to be added up, and is no factor.
_COUNT = re.compile(rf"(?<!the )(?<!all )\b({'|'.join(_NUMBER_WORDS)})\b(?!-)", re.IGNORECASE)
_YEARS = re.compile(r"\b(a|one|the first|\d{1,2}) years?\b", re.IGNORECASE)
_JOINT = re.compile(r",? and |, (?=[a-z])")
_ABOUT_MONEY = re.compile(
    r"\b(cost|price|pay|paid|spend|charge|fee|cheap|expens|earn|profit|budget)|how much(?! \w+er\b)", re.IGNORECASE
)
_OF_ANY_PRICE = "cost price pay charge fee more less first one year month"
_MONEY = re.compile(r"[$€£¥%]|\b(dollars?|euros?|pounds?|USD|EUR|GBP|cost\w*|price|fees?|charges?)\b", re.IGNORECASE)


def is_over_months(question: str, excerpts: list[Excerpt]) -> bool:
    """Whether it asks about a span of time, of things that go by the month."""
    return re.search(r"\d months", in_digits(question, excerpts)) is not None


def in_digits(question: str, excerpts: list[Excerpt]) -> str:
    """Numbers as digits and, where the passages go by the month, years as months too."""
    question = _COUNT.sub(lambda word: str(_NUMBER_WORDS.index(word[0].lower()) + 2), question)
    if not any("month" in each.text.lower() for each in excerpts):
        return question
    return _YEARS.sub(lambda span: f"{span[0]} ({12 * int(span[1]) if span[1].isdigit() else 12} months)", question)


def clauses(sentence: str) -> list[str]:
    """The sentence cut so that each part has a number of its own."""
    parts = _JOINT.split(sentence.rstrip("."))
    return parts if all(map(NUMBER.search, parts)) else [sentence.rstrip(".")]


def without_distractions(excerpts: list[Excerpt], question: str) -> list[Excerpt]:
    """The model tends to use every number that it sees, so those of unrelated clauses are left out."""
    return [_related_parts(excerpt, question) for excerpt in excerpts]


def worth_showing(excerpts: list[Excerpt], question: str) -> list[Excerpt]:
    """The files that the question names, and others only for what those say nothing about."""
    with_numbers = [each for each in excerpts if NUMBER.search(each.text)]
    named = named_files(with_numbers, question)
    said = " ".join(f"{each.path} {each.text}" for each in named)
    open_words = keywords(question)
    if _MONEY.search(said):
        open_words -= keywords(f"{said} {_OF_ANY_PRICE}")
    elif not _ABOUT_MONEY.search(question):
        open_words -= keywords(said)
    useful = [each for each in with_numbers if each in named or open_words & keywords(f"{each.path} {each.text}")]
    return useful or with_numbers


def _related_parts(excerpt: Excerpt, question: str) -> Excerpt:
    kept = _related_clauses(excerpt, question)
    shorter = []
    for sentence in excerpt.sentences:
        parts = [each for each in clauses(sentence) if each in kept]
        if parts == clauses(sentence) or sentence.startswith("##"):
            shorter.append(sentence)
        elif parts:
            shorter.append(", ".join(parts) + ".")
    return Excerpt(excerpt.path, shorter)


def _related_clauses(excerpt: Excerpt, question: str) -> list[str]:
    found = [part for each in excerpt.sentences for part in clauses(each) if NUMBER.search(part)]
    # The file's own subject, as "the Leeds plant", and words that every clause has, tell no clause from another.
    title = title_of(excerpt.path).replace("-", " ")
    subject = re.search(rf"\bthe {re.escape(title)} \w+", question, re.IGNORECASE)
    wanted = _stems(question) - _stems(subject[0] if subject else title)
    wanted = {stem for stem in wanted if not all(stem in _stems(each) for each in found)} - _stems(_OF_ANY_PRICE)
    charges = [each for each in found if _ABOUT_MONEY.search(question) and _MONEY.search(each)]
    named = [each for each in found if wanted & _stems(each)]
    takes_every_charge = is_over_months(question, [excerpt]) or "profit" in question.lower()
    return (named + charges if takes_every_charge else named) or charges or found


def _stems(text: str) -> set[str]:
    return {word[:5] for word in keywords(text)}
