"""Signals, schedules, goals that wait for other goals, and searching goals."""

import json

import sqlalchemy as sa
from alembic import op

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
    op.add_column("briefs", sa.Column("words", sa.String(), nullable=True))
    _fill_in_words()


def _index_where_set(name: str, table: str, columns: list[str], column: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, columns, postgresql_where=where, sqlite_where=where)


def _fill_in_words() -> None:
    connection, after = op.get_bind(), ""
    page = sa.text(f"SELECT goal_id, body FROM briefs WHERE goal_id > :after ORDER BY goal_id LIMIT {_BATCH}")
    while rows := connection.execute(page, {"after": after}).all():
        filled = []
        for goal_id, body in rows:
            brief = json.loads(body)
            words = " ".join([brief.get("goal") or "", *brief.get("labels", {}).values()])
            filled.append({"id": goal_id, "words": words.casefold().replace("\0", " ")})
        connection.execute(sa.text("UPDATE briefs SET words = :words WHERE goal_id = :id"), filled)
        after = rows[-1][0]
