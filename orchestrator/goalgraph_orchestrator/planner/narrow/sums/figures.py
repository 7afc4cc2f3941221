"""The numbers of a passage, each with its unit and the words that go with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, takewhile

from goalgraph_shared.excerpts import Excerpt
from goalgraph_shared.phrases import NUMBER, keywords

Unit = frozenset[str]
MONEY: Unit = frozenset({"$"})
PERCENT: Unit = frozenset({"%"})
YEAR: Unit = frozenset({"calendar year"})
JOINT = re.compile(r",? (and|but|plus|while) |[,;] ")

_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b"
_CURRENCY = r"(?:dollars?|euros?|USD|EUR|GBP)\b"
_PREPOSITION = re.compile(r" (in|on|at|for|from|after|with|over|of|by) ")
_PER = re.compile(r"(?:\b(?:an?|each|(?:per|every)(?: \d+)?) |/)([^\W\d]+)")
_ONE_OF = re.compile(r"(?:Each|Every|One|An?) (\w+)(?: of (\w+))?")
_MAX_UNIT_WORDS = 3
_SIDE_CHARS = 60


@dataclass(frozen=True)
class Figure:
    path: str
    sentence: str
    start: int
    end: int
    part: tuple[int, int]
    """The stretch of the sentence that is about this number and no other."""
    unit: Unit
    """Money, percent, year, or the stems of what it counts. Empty if the sentence does not say."""

    @property
    def digits(self) -> str:
        return self.sentence[self.start : self.end].replace(",", "")

    @cached_property
    def words(self) -> set[str]:
        return keywords(f"{self.sentence[self.part[0] : self.start]} {self.sentence[self.end : self.part[1]]}")

    @cached_property
    def names(self) -> set[str]:
        """Those of its words that begin with a capital."""
        return keywords(" ".join(re.findall(r"\b[A-Z]\w*", self.sentence[slice(*self.part)])))

    @cached_property
    def per(self) -> set[str]:
        """What it is a rate of: the night of "$115 a night", the crate of "Each crate holds 18 kg"."""
        subject = _ONE_OF.match(self.sentence)
        clause = JOINT.split(self.sentence[self.end :])[0]
        said = " ".join([*_PER.findall(clause), *(subject.groups("") if subject else ())])
        return set(MONEY) if re.search(_CURRENCY, said) else keywords(said)

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each way in which a formula may write it, with how that follows from the figure."""
        value = Decimal(self.digits)
        uses = {value: "{}"}
        if self.unit == PERCENT:
            share = value / 100
            uses = {1 - share: "(1 - {} / 100)", 1 + share: "(1 + {} / 100)", share: "({} / 100)"} | uses
        padded = {f"{each:.2f}": use for each, use in uses.items() if each % 1 and not each * 100 % 1}
        return padded | {f"{form:f}": use for each, use in uses.items() for form in (each, each.normalize())}

    def is_like(self, others: list["Figure"]) -> bool:
        return any(self.unit & each.unit for each in others)

    def complements(self, others: list["Figure"], question: str) -> bool:
        """Whether it is of their kind, and has a word of the question that they lack."""
        said = {word for each in others for word in each.words}
        return self.is_like(others) and bool(keywords(question) & self.words - said)

    def goes_with(self, others: list["Figure"]) -> bool:
        """Whether it is a rate of what one of them counts, or the other way round."""
        return any(self.unit & each.per or self.per & each.unit for each in others)


def figures_in(excerpt: Excerpt, *, with_years: bool) -> Iterator[Figure]:
    """A label or a day of the month is no figure, and a year is one only where dates are asked about."""
    for sentence in excerpt.sentences:
        numbers = [each for each in NUMBER.finditer(sentence) if not _is_day(each) and not _is_label(each)]
        numbers = [each for each in numbers if with_years or _unit(each) != YEAR]
        cuts = [0, *(_cut_between(*pair) for pair in pairwise(numbers)), len(sentence)]
        for number, part in zip(numbers, pairwise(cuts), strict=False):
            yield Figure(excerpt.path, sentence, *number.span(), part, _unit(number))


def _cut_between(one: re.Match[str], other: re.Match[str]) -> int:
    between = one.string, one.end(), other.start()
    cuts = [*_PREPOSITION.finditer(*between), *JOINT.finditer(*between)]
    return cuts[-1].start() if cuts else other.start()


def _is_day(number: re.Match[str]) -> bool:
    before, after = _sides(number)
    return len(number[0]) <= 2 and bool(re.match(f" {_MONTH}", after) or re.search(rf"{_MONTH} $", before))


def _is_label(number: re.Match[str]) -> bool:
    """As in "Line 3 made", "Invoice 2291" and "5th floor", but not in "Salad 9" or "Ordered 24 pens"."""
    before, after = _sides(number)
    if re.match(r"(st|nd|rd|th)\b", after):
        return True
    name = re.search(r"\b[A-Z][a-z]+ $", before)
    if not name or not keywords(name[0]) or not number[0].isdigit() or re.search(_MONTH, name[0]):
        return False
    return len(number[0]) > 3 if not after.strip(" .") else bool(re.match(r" (is|was|has|had|\w+ed|made)\b", after))


def _unit(number: re.Match[str]) -> Unit:
    before, after = _sides(number)
    if before.endswith(tuple("$€£¥")) or re.match(f" {_CURRENCY}", after):
        return MONEY
    if re.match(r" ?(%|per ?cent)", after):
        return PERCENT
    following = re.findall(r"\w+", re.split(r"[^\w -]|\d", after)[0])[:_MAX_UNIT_WORDS]
    noun = list(takewhile(lambda word: word == "of" or (keywords(word) and word not in ("per", "each")), following))
    counts = bool(noun) and re.fullmatch(r"[a-z]+s|people|k?[a-z]|[cm]m|kWh", noun[0]) is not None
    if re.fullmatch(r"(1\d|20)\d\d", number[0]) and (not counts or re.search(r"\b([Ii]n|[Ss]ince|until) $", before)):
        return YEAR
    return frozenset(keywords(" ".join(noun)))


def _sides(number: re.Match[str]) -> tuple[str, str]:
    start, end = number.span()
    return number.string[max(0, start - _SIDE_CHARS) : start], number.string[end : end + _SIDE_CHARS]
