"""Ranked search over a task's files, cut into passages of about a paragraph that say where they stand."""

import heapq
import posixpath
import re
import sqlite3
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import TypedDict

from goalgraph_shared.contracts.files import Tree
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers import Unreadable, load_document
from goalgraph_workers.files.readers.document import Document, no_reader, suffix_of
from goalgraph_workers.files.readers.formats import reader_of
from goalgraph_workers.files.terms import exact_expression, related_expression, spaced, telling_words, words_of
from goalgraph_workers.files.workspace import Workspace

_MIN_CHARS = 200
_MAX_CHARS = 900
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_MAX_INDEXES = 16
_GLANCE_FILES = 2_000
_GLANCE_BYTES = 50_000_000
_FETCHERS = 4
_FILES_A_BATCH = 16
_GLANCE_PICTURES = 10
_NEVER_TEXT = re.compile(r"\.(ico|mp[34]|mov|wav|gz|xz|whl|jar|so|pyc|woff2?|ttf|parquet)")
_SCHEMA = """
    PRAGMA journal_mode = MEMORY;
    CREATE TABLE passages (id INTEGER PRIMARY KEY, path, place, text);
    CREATE INDEX by_path ON passages (path);
    CREATE VIRTUAL TABLE words USING fts5(name, heading, text, tokenize='porter unicode61 remove_diacritics 2');
    CREATE VIRTUAL TABLE terms USING fts5vocab(words, row);
"""
# A related word counts for less than the word itself.
_BEST = """
    WITH scores AS MATERIALIZED (
        SELECT rowid AS id, bm25(words, 5, 2, 1) AS score FROM words WHERE words MATCH ?
        UNION ALL SELECT rowid, 0.15 * bm25(words, 5, 2, 1) FROM words WHERE words MATCH ?
    )
    SELECT path, place, text FROM scores JOIN passages USING (id) GROUP BY id ORDER BY sum(score), path, id LIMIT ?
"""


@dataclass(frozen=True)
class Piece:
    place: str
    heading: str
    text: str
    """Word for word as in the document, so that it can be quoted."""


def cut(path: str, document: Document) -> Iterator[Piece]:
    lines, suffix, reader = document.text.split("\n"), suffix_of(path), reader_of(path)
    has_headings = suffix in (".md", ".markdown") or reader in ("html", "office")
    for label, start, end in document.parts():
        heading = ""
        if suffix in (".csv", ".tsv") or reader == "workbook":
            heading = next((line for line in lines[start:end][:20] if re.search(r"\w.*[,;|\t].*\w", line)), "")
        for first, last in _spans(lines, start, end, has_headings):
            if has_headings and (match := _HEADING.match(lines[first])):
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
    words = set(telling_words(query))
    chosen, room, pictures = {}, _GLANCE_BYTES, count(1)
    for path in heapq.nlargest(_GLANCE_FILES, files, key=lambda path: len(words.intersection(words_of(path)))):
        is_too_slow = reader_of(path) == "picture" and next(pictures) > _GLANCE_PICTURES
        if files[path].size <= room and not is_too_slow and not _NEVER_TEXT.fullmatch(suffix_of(path)):
            chosen[path] = files[path]
            room -= files[path].size
    return search_among(workspace, chosen, query, limit, is_sample=is_sample)[0]


def search_among(
    workspace: Workspace, files: Tree, query: str, limit: int, *, is_sample: bool = False
) -> tuple[list[Passage], dict[str, str]]:
    """Search only these files. Also says, by path, what among them could not be searched, and why."""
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
        self._vocabulary: str | None = None
        # With no name, SQLite spills to a temporary file that it deletes by itself.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)

    def hold_exactly(self, workspace: Workspace, files: Tree) -> None:
        for path in [path for path, name in self._hashes.items() if path not in files or files[path].hash != name]:
            self._remove(path)
        new = {path: entry for path, entry in files.items() if path not in self._hashes}
        for path, (pieces, fault) in _read_all(workspace, new):
            self._add(path, pieces)
            self.faults |= {path: fault} if fault else {}
            self._hashes[path] = files[path].hash

    def best(self, query: str, limit: int) -> list[Passage]:
        if self._vocabulary is None:
            terms = self._database.execute("SELECT term FROM terms WHERE term >= 'a'")
            self._vocabulary = "\n".join(["", *(term for (term,) in terms), ""])
        expressions = exact_expression(query), related_expression(query, self._vocabulary)
        rows = self._database.execute(_BEST, (*expressions, limit))
        return [Passage(path=path, place=place, text=text) for path, place, text in rows]

    def _add(self, path: str, pieces: list[Piece]) -> None:
        name, self._vocabulary = spaced(posixpath.splitext(path)[0]), None
        with self._database as database:
            for piece in pieces:
                added = database.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (path, piece.place, piece.text))
                values = (added.lastrowid, name, spaced(piece.heading), spaced(piece.text))
                database.execute("INSERT INTO words (rowid, name, heading, text) VALUES (?, ?, ?, ?)", values)

    def _remove(self, path: str) -> None:
        with self._database as database:
            database.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", (path,))
            database.execute("DELETE FROM passages WHERE path = ?", (path,))
        del self._hashes[path]
        self._vocabulary = None
        self.faults.pop(path, None)


@lru_cache(maxsize=_MAX_INDEXES)
def _index_for(tree: str | None, reads: tuple[tuple[str, ...], ...], is_sample: bool) -> _Index:
    """A sample has its own, or it would empty the index of the whole."""
    return _Index()


def _read_all(workspace: Workspace, files: Tree) -> Iterator[tuple[str, tuple[list[Piece], str]]]:
    """Each file's pieces, and what of it was not read."""

    def read(path: str) -> tuple[list[Piece], str]:
        try:
            if _NEVER_TEXT.fullmatch(suffix_of(path)):
                raise no_reader(path)
            document = load_document(workspace, path, files[path])
        except Unreadable as error:
            return [], str(error)
        gaps = "; ".join(dict.fromkeys(document.gaps()))
        return list(cut(path, document)), gaps and f"not read in {path}: {shorten(gaps, _MAX_CHARS)}"

    paths = list(files)
    with ThreadPoolExecutor(_FETCHERS) as pool:
        for start in range(0, len(paths), _FILES_A_BATCH):
            batch = paths[start : start + _FILES_A_BATCH]
            yield from zip(batch, pool.map(read, batch), strict=True)
