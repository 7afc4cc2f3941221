"""Ranked search over the passages of a task's files."""

import re
import sqlite3
from contextlib import closing
from typing import TypedDict

from goalgraph_shared.text import decode_text
from goalgraph_workers.workspace import Workspace

_PASSAGE_LINES = 20


class Passage(TypedDict):
    path: str
    place: str
    text: str


def search(workspace: Workspace, query: str, limit: int) -> list[Passage]:
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)[:64])
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE passages USING fts5(path, place UNINDEXED, text, tokenize=porter)")
        for path, entry in workspace.scan().items():
            lines = decode_text(workspace.content(path, entry)).splitlines()
            for start in range(0, len(lines), _PASSAGE_LINES):
                text = "\n".join(lines[start : start + _PASSAGE_LINES])
                index.execute("INSERT INTO passages VALUES (?, ?, ?)", (path, f"line {start + 1}", text))
        rows = index.execute("SELECT * FROM passages(?) ORDER BY rank LIMIT ?", (words or '""', limit))
        return [Passage(path=path, place=place, text=text) for path, place, text in rows]
