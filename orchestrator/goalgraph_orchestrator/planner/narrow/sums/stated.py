"""Whether a file states the number that a question asks for. Shown any other, a small model would work it in."""

import re

from goalgraph_orchestrator.planner.narrow.sums.figures import MONEY, PERCENT, Figure
from goalgraph_orchestrator.planner.narrow.sums.wording import (
    asks_count,
    asks_money,
    asks_percent,
    per_what,
    periods_in,
    takes_in_everything,
)
from goalgraph_shared.excerpts import Excerpt, named_files
from goalgraph_shared.phrases import NUMBER, among, keywords, title_of

_SAYS_NOTHING = keywords("per cost price")
_COUNTED = re.compile(r"how many (\w+(?: \w+s\b)?)", re.IGNORECASE)


def stating_figure(
    question: str, related: list[Figure], everything: list[Figure], excerpts: list[Excerpt]
) -> Figure | None:
    """The only one that has all of the question's words, or else the only one that bears on it at all."""
    wanted = keywords(question) - _SAYS_NOTHING
    candidates = [each for each in dict.fromkeys(related) if _has_the_unit_asked(each, question)]
    found = [each for each in candidates if among(wanted, _words_about(each, excerpts)) == wanted]
    # A sum of money is easily the start of a longer reckoning, unless the question names its file.
    may_be_more = takes_in_everything(question) or (asks_money(question) and not named_files(excerpts, question))
    if not found and not may_be_more:
        found = [each for each in candidates if _stands_alone(each, question, related, everything)]
    if len(found) != 1 or any((found[0].per - wanted) & each.unit for each in everything):
        return None
    return found[0]


def is_for_other_period(figure: Figure, question: str) -> bool:
    asked, own = periods_in(keywords(question)), periods_in(figure.per)
    return bool(asked and own) and not asked & own


def _stands_alone(figure: Figure, question: str, related: list[Figure], everything: list[Figure]) -> bool:
    others = [each for each in everything if each != figure]
    beside = [each for each in others if each.sentence == figure.sentence]
    rivals = [each for each in others if each in related and not (asks_count(question) and each in beside)]
    rivals += [each for each in others if each.complements([figure], question)]
    rates = [each for each in others if each.unit != MONEY or asks_money(question)]
    return not rivals and not figure.is_like(beside) and not figure.goes_with(rates)


def _has_the_unit_asked(figure: Figure, question: str) -> bool:
    if not per_what(question) <= figure.per or is_for_other_period(figure, question):
        return False
    if asks_count(question):
        counted = keywords(" ".join(_COUNTED.findall(question)))
        return figure.unit not in (MONEY, PERCENT) and bool(among(counted - figure.per, figure.words))
    return figure.unit == MONEY if asks_money(question) else (figure.unit == PERCENT) == asks_percent(question)


def _words_about(figure: Figure, excerpts: list[Excerpt]) -> set[str]:
    """Its own, and those with which its sentence and its file begin, since they say whose it is."""
    first = next(each.sentences[0] for each in excerpts if each.path == figure.path)
    leads = [NUMBER.split(each)[0] for each in (first, figure.sentence)]
    return figure.words | keywords(" ".join([title_of(figure.path), *leads]))
