"""A tenant's notes, with a search that ranks the same on both databases."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from sqlalchemy import Row, Select, case, delete, false, func, literal, or_, select

from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables import notes
from goalgraph_orchestrator.store.words import plain
from goalgraph_shared.contracts.library import Note

_MAX_QUERY_WORDS = 32
_MAX_RANKED = 1_000


def note_row(tenant: str, note: Note) -> dict[str, Any]:
    # Every word has a space before it, by which a search finds the beginnings of words.
    words = " " + " ".join(_words(f"{note.key} {note.text}"))
    return {"tenant": tenant, "key": note.key, "words": words, "body": codecs.NOTE.dump(note)}


def get(connection: Connection, tenant: str, key: str) -> Note | None:
    body = connection.scalar(select(notes.c.body).where(notes.c.tenant == tenant, notes.c.key == key))
    if body is None:
        return None
    return codecs.NOTE.load(body)


def listing(connection: Connection, tenant: str, prefix: str, after: str, limit: int) -> list[Note]:
    query = _under(tenant, [prefix]).where(notes.c.key > after).order_by(notes.c.key).limit(limit)
    return [codecs.NOTE.load(row.body) for row in connection.execute(query)]


def search(connection: Connection, tenant: str, prefixes: Sequence[str], query: str, limit: int) -> list[Note]:
    """The database finds the notes with words that begin like the query's, and BM25 over stems ranks those."""
    words = list(dict.fromkeys(_words(query)))[:_MAX_QUERY_WORDS]
    if not words:
        return []
    matches = [notes.c.words.contains(" " + _without_ending(word)) for word in words]
    match_count = sum((case((match, 1), else_=0) for match in matches), literal(0))
    candidates = _under(tenant, prefixes).where(or_(*matches)).order_by(match_count.desc(), notes.c.key)
    return _rank(connection.execute(candidates.limit(_MAX_RANKED)).all(), words, limit)


def _without_ending(word: str) -> str:
    """The beginning that other forms of the word are likely to share."""
    return word[: max(3, len(word) - 4)]


def _rank(rows: Sequence[Row[Any, Any]], words: list[str], limit: int) -> list[Note]:
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE found USING fts5(words, body UNINDEXED, tokenize=porter)")
        index.executemany("INSERT INTO found VALUES (?, ?)", map(tuple, rows))
        wanted = " OR ".join(f'"{word}"' for word in words)
        best = index.execute("SELECT body FROM found(?) ORDER BY rank LIMIT ?", (wanted, limit))
        return [codecs.NOTE.load(body) for (body,) in best]


def remove(database: Database, tenant: str, key: str) -> bool:
    with database.write() as connection:
        deleted = connection.execute(delete(notes).where(notes.c.tenant == tenant, notes.c.key == key))
        return deleted.rowcount > 0


def _under(tenant: str, prefixes: Sequence[str]) -> Select[Any, Any]:
    # LIKE would ignore case on SQLite.
    begins = (func.substr(notes.c.key, 1, len(prefix)) == prefix for prefix in prefixes)
    return select(notes.c.words, notes.c.body).where(notes.c.tenant == tenant, or_(false(), *begins))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain(text))
