"""Sentences, keywords, names and numbers in text: the stuff of the narrow choices that a small model is given."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an the and or of in on at to for from by with as is are was were be been do does did has have had it its s "
        "this that these those what which who whom whose when where why how both there their than he she they his her "
        "many much also we our if",
    )
)
_SENTENCE_END = re.compile(r"\s*\n\s*|(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)\s+(?=[\"(]?[A-Z0-9])")
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$|(?<=\w{4})ly$")
_WORD = re.compile(r"[$€£]?\w+(?:[.,:/'’&–-]\w+)*%?")  # noqa: RUF001
_NAME = re.compile(r"\b[A-Z][\w'-]*(?: (?:of |the |de )?[A-Z][\w'-]*)*")
NUMBER = re.compile(r"(?:(?<![\w)-])-)?(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
BLANK = "___"
_MAX_SPAN_WORDS = 8
_MIN_STEM_CHARS = 4


def sentences(text: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(text.strip()) if each]


def keywords(text: str) -> set[str]:
    """The words that carry meaning, cut to a rough stem."""
    words = (word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _FILLER)
    return {word if word.isdigit() else _ENDING.sub("", re.sub("ie[sd]$", "y", word))[:7] for word in words}


def among(words: Iterable[str], others: set[str]) -> set[str]:
    """Those that are in `others`, if only as the start of a word: "tall" and "taller" are one."""

    def match(*pair: str) -> bool:
        short, long = sorted(pair, key=len)
        return short == long or (len(short) >= _MIN_STEM_CHARS and short.isalpha() and long.startswith(short))

    return {word for word in words if any(match(word, other) for other in others)}


def names(text: str) -> list[str]:
    """Runs of capitalised words. A sentence's first word counts only as part of a longer run."""
    found = (match for sentence in sentences(text) for match in _NAME.finditer(sentence))
    return list(dict.fromkeys(each[0] for each in found if (each.start() or " " in each[0]) and keywords(each[0])))


def title_of(path: str) -> str:
    return PurePosixPath(path).stem.replace("_", " ")


def as_number(written: str) -> int | float:
    number = float(digits := written.replace(",", ""))
    return number if "." in digits else int(digits)


def spans(text: str) -> Iterator[str]:
    """Every short run of words that could stand alone as an answer."""
    for clause in (each for sentence in sentences(text) for each in re.split(r'[();|"]', sentence)):
        words = list(_WORD.finditer(clause))
        for index, first in enumerate(words):
            if first[0] not in _FILLER:
                for last in words[index : index + _MAX_SPAN_WORDS]:
                    if last[0] not in _FILLER:
                        yield clause[first.start() : last.end()].removesuffix("'s")
