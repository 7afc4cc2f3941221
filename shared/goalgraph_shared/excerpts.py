"""The few sentences that bear most on a question. A small model reads slowly, and is easily led astray by the rest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.phrases import keywords, names, sentences, title_of

_NO_SUBJECT = re.compile(  # Units and dates are capitalised too.
    r"[A-Z]{1,3}|I'\w+|\w+day|January|February|March|April|May|June|July|August|September|October|November|December"
)
_ABOUT_EACH = re.compile(r"\b(or|both|same|common)\b")


@dataclass
class Excerpt:
    path: str
    sentences: list[str]

    @property
    def text(self) -> str:
        return " ".join(each if each[-1] in '.!?:"' else f"{each};" for each in self.sentences)


def by_file(passages: Iterable[Mapping[str, Any]]) -> list[Excerpt]:
    """One excerpt a file, in the order of each file's best passage."""
    found: dict[str, dict[str, None]] = {}
    for passage in passages:
        found.setdefault(passage["path"], {}).update(dict.fromkeys(sentences(passage["text"])))
    return [Excerpt(path, list(each)) for path, each in found.items() if each]


def is_named_in(path: str, text: str) -> bool:
    """Whether the text mentions the file by its title, without any qualifier in brackets."""
    title = re.sub(r"\s*\(.*", "", title_of(path))
    return bool(keywords(title)) and f" {_plain(title)} " in f" {_plain(text)} "


def named_files(excerpts: list[Excerpt], text: str) -> list[Excerpt]:
    """The files that the text mentions. A title does not count where it is only part of a longer one."""
    mentioned = [each for each in excerpts if is_named_in(each.path, text)]
    return [each for each in mentioned if not any(_is_part_of(each, other) for other in mentioned)]


def most_relevant(excerpts: list[Excerpt], question: str, max_files: int) -> list[Excerpt]:
    """Files that the question names, then one that the best files name, then the rest in their given order."""
    named = named_files(excerpts, question)
    if len(named) > 1 and _ABOUT_EACH.search(question):
        return named
    first = named or excerpts[:1]
    linked = named_files([each for each in excerpts if each not in first], " ".join(each.text for each in first))
    return list({each.path: each for each in (*first, *linked[:1], *excerpts)}.values())[:max_files]


def trimmed(excerpts: list[Excerpt], question: str, max_chars: int) -> list[Excerpt]:
    """Drop the sentences that share least with the question. Each file's first, which says what it is, stays."""
    wanted = keywords(question)
    scored = [
        (-len(wanted & keywords(sentence) - keywords(title_of(each.path))) - 99 * (not place), rank, place)
        for rank, each in enumerate(excerpts)
        for place, sentence in enumerate(each.sentences)
    ]
    kept: set[tuple[int, int]] = set()
    room = max_chars
    for _, rank, place in sorted(scored):
        if (size := len(excerpts[rank].sentences[place])) <= room or not kept:
            kept.add((rank, place))
            room -= size
    shorter = [
        Excerpt(each.path, [sentence for place, sentence in enumerate(each.sentences) if (rank, place) in kept])
        for rank, each in enumerate(excerpts)
    ]
    return [each for each in shorter if each.sentences]


def unknown_names(question: str, excerpts: list[Excerpt]) -> list[str]:
    """Names in the question of which no word occurs in the excerpts. An answer about them would be a guess."""
    known = keywords(" ".join(f"{each.path} {each.text}" for each in excerpts))
    return [name for name in names(question) if not keywords(name) & known and not _NO_SUBJECT.fullmatch(name)]


def with_question(excerpts: list[Excerpt], question: str) -> str:
    return "\n".join([*(f"[{title_of(each.path)}] {each.text}" for each in excerpts), f"Question: {question}"])


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _is_part_of(one: Excerpt, other: Excerpt) -> bool:
    short, long = (_plain(re.sub(r"\s*\(.*", "", title_of(each.path))) for each in (one, other))
    return short != long and f" {short} " in f" {long} "
