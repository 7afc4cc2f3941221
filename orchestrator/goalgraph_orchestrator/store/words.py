"""The words by which a goal is found: one index that works the same on both databases."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from sqlalchemy import ColumnElement, Table, exists, false, select

from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.tables import GoalRow, WordRow, table_of

goals, words = table_of(GoalRow), table_of(WordRow)

MAX_WORDS_A_GOAL = 2_000
_MAX_WORD_CHARS = 40
_RARE = 1_000
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so every two characters count as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([^\W_{_UNSPACED}]+)|(?=([{_UNSPACED}]{{1,2}}))")


def plain(text: str) -> str:
    """Without case and accents."""
    return "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))


def words_of(texts: Iterable[str | None]) -> list[str]:
    found = _WORD.findall(plain(" ".join(filter(None, texts))))
    return list(dict.fromkeys((word or pair)[:_MAX_WORD_CHARS] for word, pair in found))[:MAX_WORDS_A_GOAL]


def matching(connection: Connection, query: str) -> Iterator[ColumnElement[bool]]:
    """Conditions on goals: the query is a goal's id, or each of its words begins one of the goal's."""
    if re.fullmatch(r"g_[0-9a-f]{21}", query := query.strip()):
        yield goals.c.id == query
        return
    if query and not words_of([query]):
        yield false()
    for word in words_of([query]):
        begins = (words.c.word >= word) & (words.c.word < word + "\U0010ffff")
        yield having(connection, words, begins, words.c.word)


def having(
    connection: Connection, table: Table, condition: ColumnElement[bool], *order: ColumnElement[str]
) -> ColumnElement[bool]:
    """The goal has such a row. Rare rows name their goals; else walking from the newest goal fills a page sooner."""
    found = connection.scalars(select(table.c.goal_id).where(condition).order_by(*order).limit(_RARE)).all()
    return goals.c.id.in_(found) if len(found) < _RARE else exists().where(table.c.goal_id == goals.c.id, condition)
