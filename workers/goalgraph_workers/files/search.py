"""Ranked search over a task's files, cut into passages of about a paragraph that say where they stand."""

import heapq
import posixpath
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TypedDict

from goalgraph_shared.contracts.files import Tree
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers import Unreadable, load_document
from goalgraph_workers.files.readers.document import Document, NotText, suffix_of
from goalgraph_workers.files.workspace import Workspace

_MIN_CHARS = 200
_MAX_CHARS = 900
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_WITH_HEADINGS = {".md", ".markdown", ".html", ".htm", ".xhtml", ".docx"}
_WITH_COLUMNS = {".csv", ".tsv", ".xlsx", ".xlsm"}
_MAX_INDEXES = 16
_MAX_QUERY_WORDS = 64
_GLANCE_FILES = 2_000
_GLANCE_BYTES = 50_000_000
_FETCHERS = 4
_FILES_A_BATCH = 16
_NEVER_TEXT = re.compile(r"\.(png|jpe?g|gif|webp|ico|mp[34]|mov|wav|zip|gz|xz|whl|jar|so|pyc|woff2?|ttf|parquet)")
_FILLER = re.compile(
    "an?|the|and|or|of|in|on|at|to|for|from|by|with|as|is|are|was|were|be|been|do|does|did|has|have|had|it|its|s"
    "|this|that|these|those|what|which|who|whom|whose|when|where|why|how|both|there|their|than"
)
_CAMEL_CASE = re.compile(r"\b[A-Za-z]*?[a-z]{2}[A-Z][a-z][A-Za-z]*")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_SCHEMA = """
    PRAGMA journal_mode = MEMORY;
    CREATE TABLE passages (id INTEGER PRIMARY KEY, path, place, text);
    CREATE INDEX by_path ON passages (path);
    CREATE VIRTUAL TABLE words USING fts5(name, heading, text, tokenize='porter unicode61 remove_diacritics 2');
"""
_BEST = """
    SELECT path, place, passages.text FROM words JOIN passages ON id = words.rowid
    WHERE words MATCH ? ORDER BY bm25(words, 5, 2, 1), path, id LIMIT ?
"""


@dataclass(frozen=True)
class Piece:
    place: str
    heading: str
    text: str
    """Word for word as in the document, so that it can be quoted."""


def cut(path: str, document: Document) -> Iterator[Piece]:
    lines, suffix = document.text.split("\n"), suffix_of(path)
    parts = document.parts or {"": 0}
    for (label, start), end in zip(parts.items(), [*list(parts.values())[1:], len(lines)], strict=True):
        heading = ""
        if suffix in _WITH_COLUMNS:
            heading = next((line for line in lines[start:end][:20] if re.search(r"\w.*[,;|\t].*\w", line)), "")
        for first, last in _spans(lines, start, end, suffix in _WITH_HEADINGS):
            if suffix in _WITH_HEADINGS and (match := _HEADING.match(lines[first])):
                heading = match[1]
            text = "\n".join(lines[first : last + 1]).rstrip()
            span = f"line {first + 1}" if first == last else f"lines {first + 1}-{last + 1}"
            above = f"under: {shorten(heading, 120)}" if heading not in text else ""
            for part in _within_size(text):
                yield Piece(", ".join(filter(None, [label, span, above])), heading[:300], part)


def _spans(lines: list[str], start: int, end: int, has_headings: bool) -> Iterator[tuple[int, int]]:
    """Short paragraphs join the next, and a heading stays with what follows it."""
    first, last, size, has_body, is_fenced = start, start, 0, False, False
    for number in range(start, end):
        if not (line := lines[number]).strip():
            continue
        is_fenced ^= line.startswith("```")
        is_heading = has_headings and not is_fenced and _HEADING.match(line) is not None
        is_paragraph = number > last + 1 and size >= _MIN_CHARS
        if has_body and (is_heading or is_paragraph or size + len(line) > _MAX_CHARS):
            yield first, last
            size, has_body = 0, False
        first, last = (first if size else number), number
        size, has_body = size + len(line) + 1, has_body or not is_heading
    if size:
        yield first, last


def _within_size(text: str) -> Iterator[str]:
    """A very long line is cut after a sentence, or failing that after a word."""
    at = 0
    while len(text) - at > _MAX_CHARS + _MIN_CHARS:
        ends = (text.rfind(sign, at + _MIN_CHARS, at + _MAX_CHARS) for sign in (". ", "。", " "))
        end = next((each + 1 for each in ends if each >= 0), at + _MAX_CHARS)
        yield text[at:end].strip()
        at = end
    yield text[at:].strip() if at else text


class Passage(TypedDict):
    path: str
    place: str
    text: str


def search(workspace: Workspace, query: str, limit: int) -> list[Passage]:
    """The best passages first. Files that cannot be read are passed over."""
    return search_among(workspace, workspace.scan(), query, limit)[0]


def glance(workspace: Workspace, query: str, limit: int, files: Tree) -> list[Passage]:
    """`search` among some files, at a bounded cost. Of many it takes those whose paths best match the query."""
    is_sample = len(files) < len(workspace.scan()) or len(files) > _GLANCE_FILES
    words = {word for word in _words(query) if not _FILLER.fullmatch(word)}
    chosen, room = {}, _GLANCE_BYTES
    for path in heapq.nlargest(_GLANCE_FILES, files, key=lambda path: len(words.intersection(_words(path)))):
        if files[path].size <= room and not _NEVER_TEXT.fullmatch(suffix_of(path)):
            chosen[path] = files[path]
            room -= files[path].size
    return search_among(workspace, chosen, query, limit, is_sample=is_sample)[0]


def search_among(
    workspace: Workspace, files: Tree, query: str, limit: int, *, is_sample: bool = False
) -> tuple[list[Passage], dict[str, str]]:
    """Search only these files. Also says, by path, why documents among them could not be searched."""
    index = _index_for(workspace.access.tree, tuple(map(tuple, workspace.access.reads)), is_sample)
    with index.lock:
        index.hold_exactly(workspace, files)
        return index.best(query, limit), dict(sorted(index.faults.items()))


class _Index:
    """Tasks with the same inputs and `reads` share one.

    Before each search it is brought to hold just what that task sees, so that no other file can show
    in a result or even in the ranking.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.faults: dict[str, str] = {}
        self._hashes: dict[str, str] = {}
        # With no name, SQLite spills to a temporary file that it deletes by itself.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)

    def hold_exactly(self, workspace: Workspace, files: Tree) -> None:
        for path in [path for path, name in self._hashes.items() if path not in files or files[path].hash != name]:
            self._remove(path)
        new = {path: entry for path, entry in files.items() if path not in self._hashes}
        for path, outcome in _read_all(workspace, new):
            if not isinstance(outcome, Unreadable):
                self._add(path, outcome)
            elif not isinstance(outcome, NotText):
                self.faults[path] = str(outcome)
            self._hashes[path] = files[path].hash

    def best(self, query: str, limit: int) -> list[Passage]:
        rows = self._database.execute(_BEST, (_expression(query), limit))
        return [Passage(path=path, place=place, text=text) for path, place, text in rows]

    def _add(self, path: str, pieces: list[Piece]) -> None:
        name = _spaced(posixpath.splitext(path)[0])
        with self._database as database:
            for piece in pieces:
                added = database.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (path, piece.place, piece.text))
                values = (added.lastrowid, name, _spaced(piece.heading), _spaced(piece.text))
                database.execute("INSERT INTO words (rowid, name, heading, text) VALUES (?, ?, ?, ?)", values)

    def _remove(self, path: str) -> None:
        with self._database as database:
            database.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", (path,))
            database.execute("DELETE FROM passages WHERE path = ?", (path,))
        del self._hashes[path]
        self.faults.pop(path, None)


@lru_cache(maxsize=_MAX_INDEXES)
def _index_for(tree: str | None, reads: tuple[tuple[str, ...], ...], is_sample: bool) -> _Index:
    """A sample has its own, or it would empty the index of the whole."""
    return _Index()


def _read_all(workspace: Workspace, files: Tree) -> Iterator[tuple[str, list[Piece] | Unreadable]]:
    def read(path: str) -> list[Piece] | Unreadable:
        try:
            if _NEVER_TEXT.fullmatch(suffix_of(path)):
                return []
            return list(cut(path, load_document(workspace, path, files[path])))
        except Unreadable as error:
            return error

    paths = list(files)
    with ThreadPoolExecutor(_FETCHERS) as pool:
        for start in range(0, len(paths), _FILES_A_BATCH):
            batch = paths[start : start + _FILES_A_BATCH]
            yield from zip(batch, pool.map(read, batch), strict=True)


def _spaced(text: str) -> str:
    """camelCase counts whole and as its words. In scripts without spaces, each character is a word."""
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _CAMEL_CASE.sub(lambda match: match[0] + re.sub("^|(?=[A-Z][a-z])", " ", match[0]), text)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s!-/:-@\[-`{-~\0]+", _spaced(text).lower())[:_MAX_QUERY_WORDS]


def _expression(query: str) -> str:
    """Any word that carries meaning, and neighbours again as a phrase. Nothing in a query is syntax."""
    words = _words(query)
    telling = [word for word in words if not _FILLER.fullmatch(word)] or words
    pairs = [f"{first} {second}" for first, second in pairwise(words) if first in telling and second in telling]
    return " OR ".join(f'"{term}"' for term in dict.fromkeys([*telling, *pairs])) or '""'
