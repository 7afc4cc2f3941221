"""A bounded look at the goal's files, so that the planner does not plan blind."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from goalgraph_shared.contracts.files import Entry, Tree
from goalgraph_workers.files.passages import Passage, cut
from goalgraph_workers.files.readers import Unreadable, load_document
from goalgraph_workers.files.readers.document import suffix_of
from goalgraph_workers.files.search import Searched, is_never_text, search_sample
from goalgraph_workers.files.tables import describe_tables, is_table
from goalgraph_workers.files.workspace import Workspace

_MAX_NAMES = 40
_MAX_KINDS = 10
_CANDIDATES = 64
_MAX_PASSAGES = 8
_MAX_PASSAGE_CHARS = 6_000
_MAX_TABLE_CHARS = 3_000
_MAX_SMALL_FILES = 8
_SMALL_FILE_BYTES = 2_000
# A shorter sentence that several files share, such as "Status: paid", is more likely a fact about each.
_MIN_BOILERPLATE_CHARS = 30
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。\n]|$)\s*")
_OMISSION = "… "


def survey(workspace: Workspace, query: str) -> dict[str, Any]:
    files = workspace.listing()
    documents = {path: entry for path, entry in files.items() if not is_table(path, entry)}
    found = search_sample(workspace, query, _CANDIDATES, documents)
    best = _most_telling(found.passages)
    # A fact that matters often shares no word with the goal, so small files are shown whole.
    nearby = documents
    if len(files) > _MAX_SMALL_FILES:
        nearby = {each["path"]: files[each["path"]] for each in best}
    others = [each for each in _passages_of_small_files(workspace, nearby) if each not in best]
    names = dict.fromkeys([*(each["path"] for each in best), *files])
    result = {
        "file_count": len(files),
        "files": list(names)[:_MAX_NAMES],
        "kinds": dict(Counter(suffix_of(path) or "no suffix" for path in files).most_common(_MAX_KINDS)),
        "text": _text_size(documents, found.files),
        "passages": _as_many_as_fit([*best, *others]),
    }
    if tables := describe_tables(workspace, query, max_chars=_MAX_TABLE_CHARS):
        result["tables"] = tables
    return result


class _Boilerplate:
    """This remembers the sentences of the passages that it is given, and leaves each out when it comes again."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def strip(self, text: str) -> str:
        """The result is empty if the text says nothing new."""
        kept: list[str] = []
        for sentence in _SENTENCE.findall(text):
            words = " ".join(sentence.split())
            if words not in self._seen or len(words) < _MIN_BOILERPLATE_CHARS:
                kept.append(sentence)
            elif kept[-1:] != [_OMISSION]:
                kept.append(_OMISSION)
            self._seen.add(words)
        if kept == [_OMISSION]:
            return ""
        return "".join(kept).rstrip()


def _most_telling(passages: list[Passage]) -> list[Passage]:
    """A passage that mostly repeats better ones gives way to those that do not, however well it matches."""
    boilerplate = _Boilerplate()
    fresh = []
    repetitive = []
    for passage in passages:
        new_chars = len(boilerplate.strip(passage["text"]))
        if new_chars > len(passage["text"]) / 2:
            fresh.append(passage)
        elif new_chars:
            repetitive.append(passage)
    return [*fresh, *repetitive][:_MAX_PASSAGES]


def _as_many_as_fit(passages: list[Passage]) -> list[Passage]:
    boilerplate = _Boilerplate()
    shown = []
    room = _MAX_PASSAGE_CHARS
    for passage in passages:
        text = boilerplate.strip(passage["text"])
        room -= len(text)
        if text and room >= 0:
            shown.append(Passage(path=passage["path"], place=passage["place"], text=text))
    return shown


def _passages_of_small_files(workspace: Workspace, files: Tree) -> list[Passage]:
    passages = []
    for path, entry in files.items():
        if entry.size <= _SMALL_FILE_BYTES:
            with suppress(Unreadable):
                pieces = cut(path, load_document(workspace, path, entry))
                passages += [Passage(path=path, place=each.place, text=each.text) for each in pieces]
    return passages


def _text_size(documents: Tree, searched: dict[str, Searched]) -> dict[str, Any]:
    """Say how much an agent would have to read. Tables are queried and not read, so they do not count."""
    chars_a_byte = _chars_a_byte(documents, searched)

    def chars_of(path: str, entry: Entry) -> float:
        if path in searched:
            return searched[path].chars
        if is_never_text(path):
            return 0
        return entry.size * chars_a_byte.get(suffix_of(path), 1)

    sizes = {path: chars_of(path, entry) for path, entry in documents.items()}
    largest = max(sizes, key=sizes.__getitem__, default=None)
    return {
        "files": len(sizes),
        "chars": _rounded(sum(sizes.values())),
        "largest": largest,
        "largest_chars": _rounded(max(sizes.values(), default=0)),
    }


def _chars_a_byte(documents: Tree, searched: dict[str, Searched]) -> dict[str, float]:
    """The files that were read show, for each suffix, how much text to expect in those that were not."""
    chars: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for path, file in searched.items():
        chars[suffix_of(path)] += file.chars
        sizes[suffix_of(path)] += documents[path].size
    return {suffix: chars[suffix] / size for suffix, size in sizes.items() if size}


def _rounded(number: float) -> int:
    """Two digits are enough, and then a small edit leaves the survey as it was for a refresh."""
    return int(float(f"{number:.2g}"))
