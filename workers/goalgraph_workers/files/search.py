"""Ranked search over a task's files."""

import heapq
import posixpath
import re
import sqlite3
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial

from goalgraph_shared.contracts.files import Entry, Tree
from goalgraph_shared.text import shorten
from goalgraph_workers.files.passages import MAX_PASSAGE_CHARS, Passage, Piece, cut
from goalgraph_workers.files.readers import Unreadable, load_document
from goalgraph_workers.files.readers.document import no_reader, suffix_of
from goalgraph_workers.files.readers.formats import reader_of
from goalgraph_workers.files.terms import exact_expression, related_expression, spaced, telling_words, words_of
from goalgraph_workers.files.workspace import Workspace

_MAX_INDEXES = 16
_GLANCE_FILES = 2_000
_GLANCE_BYTES = 50_000_000
_GLANCE_PICTURES = 10
_FETCHERS = 4
_FILES_A_BATCH = 16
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
class Searched:
    """What the index knows of a file."""

    hash: str
    chars: int = 0
    passages: int = 0
    fault: str | None = None
    """What of the file could not be searched, and why."""


@dataclass(frozen=True)
class Found:
    passages: list[Passage]
    """The best passage comes first."""
    files: dict[str, Searched]


def search(workspace: Workspace, query: str, limit: int) -> Found:
    return _search_among(workspace, workspace.scan(), query, limit, is_sample=False)


def glance(workspace: Workspace, query: str, limit: int, files: Tree) -> list[Passage]:
    return search_sample(workspace, query, limit, files).passages


def search_sample(workspace: Workspace, query: str, limit: int, files: Tree) -> Found:
    """Search among some files at a bounded cost. Of many, it takes those whose paths best match the query."""
    is_sample = len(files) < len(workspace.scan()) or len(files) > _GLANCE_FILES
    words = set(telling_words(query))
    chosen = {}
    room_bytes = _GLANCE_BYTES
    pictures = 0
    for path in heapq.nlargest(_GLANCE_FILES, files, key=lambda path: len(words.intersection(words_of(path)))):
        if reader_of(path) == "picture":
            pictures += 1
            if pictures > _GLANCE_PICTURES:
                continue
        if files[path].size <= room_bytes and not is_never_text(path):
            chosen[path] = files[path]
            room_bytes -= files[path].size
    return _search_among(workspace, chosen, query, limit, is_sample=is_sample)


def is_never_text(path: str) -> bool:
    return _NEVER_TEXT.fullmatch(suffix_of(path)) is not None


def _search_among(workspace: Workspace, files: Tree, query: str, limit: int, *, is_sample: bool) -> Found:
    index = _index_for(workspace.access.tree, tuple(map(tuple, workspace.access.reads)), is_sample)
    with index.lock:
        index.hold_exactly(workspace, files)
        return Found(index.best(query, limit), dict(index.files))


class _Index:
    """Tasks with the same inputs and `reads` share an index.

    Before each search it is brought to hold just what that task sees, so that no other file can show
    in a result or even in the ranking.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.files: dict[str, Searched] = {}
        self._vocabulary: str | None = None
        # With no name, SQLite spills to a temporary file that it deletes by itself.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)

    def hold_exactly(self, workspace: Workspace, files: Tree) -> None:
        for path, searched in list(self.files.items()):
            if path not in files or files[path].hash != searched.hash:
                self._remove(path)
        new = {path: entry for path, entry in files.items() if path not in self.files}
        for path, (searched, pieces) in _read_all(workspace, new):
            self._add(path, pieces)
            self.files[path] = searched

    def best(self, query: str, limit: int) -> list[Passage]:
        if self._vocabulary is None:
            terms = self._database.execute("SELECT term FROM terms WHERE term >= 'a'")
            self._vocabulary = "\n".join(["", *(term for (term,) in terms), ""])
        exact = exact_expression(query)
        related = related_expression(query, self._vocabulary)
        rows = self._database.execute(_BEST, (exact, related, limit))
        return [Passage(path=path, place=place, text=text) for path, place, text in rows]

    def _add(self, path: str, pieces: list[Piece]) -> None:
        self._vocabulary = None
        name = spaced(posixpath.splitext(path)[0])
        with self._database as database:
            for piece in pieces:
                added = database.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (path, piece.place, piece.text))
                values = (added.lastrowid, name, spaced(piece.heading), spaced(piece.text))
                database.execute("INSERT INTO words (rowid, name, heading, text) VALUES (?, ?, ?, ?)", values)

    def _remove(self, path: str) -> None:
        self._vocabulary = None
        with self._database as database:
            database.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", (path,))
            database.execute("DELETE FROM passages WHERE path = ?", (path,))
        del self.files[path]


@lru_cache(maxsize=_MAX_INDEXES)
def _index_for(tree: str | None, reads: tuple[tuple[str, ...], ...], is_sample: bool) -> _Index:
    """A sample has an index of its own, or it would empty the index of the whole."""
    return _Index()


def _read_all(workspace: Workspace, files: Tree) -> Iterator[tuple[str, tuple[Searched, list[Piece]]]]:
    """Files are read in batches, so that few texts are in memory at once."""
    paths = list(files)
    with ThreadPoolExecutor(_FETCHERS) as pool:
        for start in range(0, len(paths), _FILES_A_BATCH):
            batch = paths[start : start + _FILES_A_BATCH]
            entries = [files[path] for path in batch]
            yield from zip(batch, pool.map(partial(_read, workspace), batch, entries), strict=True)


def _read(workspace: Workspace, path: str, entry: Entry) -> tuple[Searched, list[Piece]]:
    try:
        if is_never_text(path):
            raise no_reader(path)
        document = load_document(workspace, path, entry)
    except Unreadable as error:
        return Searched(entry.hash, fault=str(error)), []
    fault = None
    if gaps := "; ".join(dict.fromkeys(document.gaps())):
        fault = f"not read in {path}: {shorten(gaps, MAX_PASSAGE_CHARS)}"
    pieces = list(cut(path, document))
    return Searched(entry.hash, len(document.text), len(pieces), fault), pieces
