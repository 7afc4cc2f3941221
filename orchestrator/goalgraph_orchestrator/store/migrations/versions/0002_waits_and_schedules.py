"""Signals, schedules, goals that wait for other goals, searching goals, and the history of decisions."""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from goalgraph_orchestrator.store.words import words_of

revision = "0002"
down_revision = "0001"

_BATCH = 500


def upgrade() -> None:
    op.add_column("goals", sa.Column("awaits", sa.String(), nullable=True))
    op.add_column("goals", sa.Column("concurrency_key", sa.String(), nullable=True))
    op.add_column("goals", sa.Column("is_queued", sa.Boolean(), nullable=True))
    _index_where_set("goals_awaiting", "goals", ["awaits"], "awaits")
    _index_where_set("goals_by_concurrency_key", "goals", ["tenant", "concurrency_key", "id"], "concurrency_key")
    _index_where_set("goals_queued", "goals", ["id"], "is_queued")
    op.create_table(
        "signals",
        sa.Column("goal_id", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["goal_id"], ["goals.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("goal_id", "number"),
    )
    op.create_table(
        "schedules",
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("due_at", sa.Float(), nullable=True),
        sa.Column("body", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "name"),
    )
    _index_where_set("schedules_by_due", "schedules", ["due_at"], "due_at")
    op.add_column("briefs", sa.Column("follows", sa.String(), nullable=True))
    _index_where_set("briefs_following", "briefs", ["follows"], "follows")
    _add_words()
    _add_decision_times()


def _index_where_set(name: str, table: str, columns: list[str], column: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, columns, postgresql_where=where, sqlite_where=where)


def _add_words() -> None:
    words = op.create_table(
        "words",
        sa.Column("goal_id", sa.String(), nullable=False),
        sa.Column("word", sa.String().with_variant(sa.String(collation="C"), "postgresql"), nullable=False),
        sa.ForeignKeyConstraint(["goal_id"], ["goals.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("goal_id", "word"),
        sqlite_with_rowid=False,
    )
    for briefs in _batches("briefs", "goal_id"):
        texts = {name: [*brief.get("labels", {}).values(), brief.get("goal")] for name, brief in briefs.items()}
        op.bulk_insert(words, [{"goal_id": name, "word": word} for name in texts for word in words_of(texts[name])])
    op.create_index("words_by_word", "words", ["word", "goal_id"])


def _add_decision_times() -> None:
    op.add_column("requests", sa.Column("decided_at", sa.Float(), nullable=True))
    for requests in _batches("requests", "id"):
        times = [
            {"id": name, "at": None if request["subject"].startswith("earlier ") else request.get("decided_at")}
            for name, request in requests.items()
        ]
        op.get_bind().execute(sa.text("UPDATE requests SET decided_at = :at WHERE id = :id"), times)
    _index_where_set("requests_decided", "requests", ["tenant", "decided_at", "id"], "decided_at")


def _batches(table: str, key: str) -> Iterator[dict[str, Any]]:
    """The bodies of a table's rows, by key."""
    page, after = sa.text(f"SELECT {key}, body FROM {table} WHERE {key} > :after ORDER BY {key} LIMIT {_BATCH}"), ""
    while rows := op.get_bind().execute(page, {"after": after}).all():
        yield {name: json.loads(body) for name, body in rows}
        after = rows[-1][0]
