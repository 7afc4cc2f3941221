"""Which figures a question needs. A small model tends to use every number that it sees, so it is shown only those."""

import re

from goalgraph_orchestrator.planner.narrow.sums.figures import JOINT, MONEY, PERCENT, YEAR, Figure, figures_in
from goalgraph_orchestrator.planner.narrow.sums.stated import stating_figure
from goalgraph_orchestrator.planner.narrow.sums.wording import (
    asks_dates,
    asks_money,
    is_over_months,
    takes_in_everything,
)
from goalgraph_shared.excerpts import Excerpt, named_files
from goalgraph_shared.phrases import among, keywords, names, title_of

_TELLS_NOTHING = keywords("cost price pay charge fee more less first one year month total need per each")
_ALSO_CALLED = {
    "kilomet": "km",
    "kilos|kilogram": "kg",
    "person": "people",
    "discount": "off",
    "larger|bigger|smaller": "area",
    "heavier|lighter": "weighs",
}
_YEAR_NUMBER = re.compile(r"\b(?:19|20)\d\d\b")


def related_figures(excerpts: list[Excerpt], question: str, at_least: int = 1) -> list[Figure]:
    """Those that the question speaks of, and those that their units lead to. While too few, it looks further."""
    by_file = {each.path: list(figures_in(each, with_years=asks_dates(question))) for each in excerpts}
    everything = [figure for figures in by_file.values() for figure in figures]
    with_figures = [each for each in excerpts if by_file[each.path]]
    mentioned = _mentioned(with_figures, question)
    found = {each.path: _spoken_of(by_file[each.path], each, question) for each in mentioned}
    related = [figure for figures in found.values() for figure in figures]
    for path in (path for path, figures in found.items() if not figures):
        linked = [each for each in by_file[path] if each.is_like(related) or each.goes_with(related)]
        elsewhere = [each for other in found if other != path for each in by_file[other]]
        common = [each for each in by_file[path] if each.is_like(elsewhere)]
        related += linked or common or [each for each in by_file[path] if each.unit] or by_file[path]
    # In "125 helmets came and 88 were sold", the second number goes without its unit.
    related += [each for each in everything if not each.unit and _follows(each, related)]
    related += [each for each in everything if _is_missing(each, related, question)]
    if at_least > 1 and (stating := stating_figure(question, related, everything, excerpts)):
        return [stating]
    signs = len(set(related)) < at_least, takes_in_everything(question), not named_files(with_figures, question)
    if sum(signs) > 1:  # Any one of these alone would bring in the figures of rival files, such as other quotes.
        related += [each for each in everything if each.is_like(related) and not _is_of_other_year(each, question)]
    if len(set(related)) < at_least:
        related += [each for each in everything if each.goes_with(related) or each.complements(related, question)]
    if len(set(related)) < at_least:
        related += [each for each in everything if each.path in found or each.unit == PERCENT]
    return [each for each in everything if each in related and not _is_of_other_name(each, related, question)]


def showing_only(figures: list[Figure], excerpts: list[Excerpt]) -> list[Excerpt]:
    """The sentences of these figures, without the other numbers in them, under their headings."""
    shorter = []
    for excerpt in excerpts:
        own = [each for each in figures if each.path == excerpt.path]
        kept = [text for text in excerpt.sentences if text.startswith("##") or any(text == f.sentence for f in own)]
        if own:
            shorter.append(Excerpt(excerpt.path, [_with_only(own, text) for text in kept]))
    return shorter


def _mentioned(excerpts: list[Excerpt], question: str) -> list[Excerpt]:
    """The files that the question names, and others only for what those say nothing about."""
    named = named_files(excerpts, question)
    said = keywords(" ".join(f"{each.path} {each.text}" for each in named))
    open_words = _wanted(question) - among(_wanted(question), said)
    found = [each for each in excerpts if each in named or among(open_words, keywords(f"{each.path} {each.text}"))]
    return found or excerpts


def _spoken_of(figures: list[Figure], excerpt: Excerpt, question: str) -> list[Figure]:
    # The file's own subject, as "the Leeds plant", and words that every figure has, tell no figure from another.
    title = title_of(excerpt.path).replace("-", " ")
    subject = re.search(rf"\b{re.escape(title)} \w+", excerpt.text, re.IGNORECASE)
    title_words = keywords(subject[0] if subject else title)
    wanted = _wanted(question) - title_words
    if len(figures) > 1:
        wanted = {word for word in wanted if not all(among([word], each.words) for each in figures)}
    named = [each for each in figures if among(wanted, each.words) or each.unit & _wanted(question) & title_words]
    if not any(among(_wanted(question), set(each.unit)) for each in named):
        named += _listed_after(named, figures)
    asked = MONEY if asks_money(question) else YEAR if asks_dates(question) else None
    fitting = [each for each in figures if each.unit == asked]
    if takes_in_everything(question) or is_over_months(question, [excerpt]):
        return named + fitting + [each for each in figures if each.is_like(named)]
    return named or fitting


def _listed_after(named: list[Figure], figures: list[Figure]) -> list[Figure]:
    """The verb of "We own 14 vans, 6 lorries and 23 cars" goes with all three."""
    listed: list[Figure] = []
    for each in figures:
        if each.unit - MONEY and each.words <= each.unit and _follows(each, named + listed):
            listed.append(each)
    return listed


def _follows(figure: Figure, others: list[Figure]) -> bool:
    is_next = any((figure.sentence, figure.part[0]) == (each.sentence, each.part[1]) for each in others)
    return is_next and JOINT.fullmatch(figure.sentence, figure.part[0], figure.start) is not None


def _is_of_other_name(figure: Figure, related: list[Figure], question: str) -> bool:
    """As "Basic: $19 a month" beside "Pro: $49 a month", for a question about Pro."""
    asked = keywords(" ".join(names(question)))
    twins = [each for each in related if (each.unit, each.per) == (figure.unit, figure.per) and each.names & asked]
    is_unasked = bool(figure.names) and not figure.names & keywords(question)
    return is_unasked and any(each.words - each.names == figure.words - figure.names for each in twins)


def _is_of_other_year(figure: Figure, question: str) -> bool:
    asked, said = (set(_YEAR_NUMBER.findall(each)) for each in (question, figure.sentence))
    return bool(asked and said) and not asked & said


def _is_missing(figure: Figure, related: list[Figure], question: str) -> bool:
    """Whether nothing else gives what it does: the rate for a count, the count for a rate, or the money asked for."""
    if figure.is_like(related):
        counted = {unit for each in related for unit in each.unit} - {unit for each in related for unit in each.per}
        return bool(figure.per & counted - figure.unit)
    if figure.unit == MONEY:
        return asks_money(question) and (figure.goes_with(related) or not figure.per)
    return any(figure.unit & each.per for each in related) and not figure.unit & keywords(question)


def _wanted(question: str) -> set[str]:
    also = [other for words, other in _ALSO_CALLED.items() if re.search(words, question, re.IGNORECASE)]
    return keywords(" ".join([question, *also])) - _TELLS_NOTHING


def _with_only(figures: list[Figure], sentence: str) -> str:
    if not (own := [each for each in figures if each.sentence == sentence]):
        return sentence
    shorter = sentence[: own[-1].part[1]]
    others = [each for each in figures_in(Excerpt("", [shorter]), with_years=False) if each.unit - MONEY - PERCENT]
    for other in reversed(others):
        if all(other.start != each.start for each in own) and re.match(r" [a-z]", shorter[other.end :]):
            shorter = f"{shorter[: other.start]}several{shorter[other.end :]}"
    return shorter if len(sentence) == own[-1].part[1] else f"{shorter}."
