"""How the rows of a batch are known again: by the batch's name and the row, and by none of the options.

A row's idempotency key has two parts. The first stands for the row. The second stands for the batch's columns, since
rows that were read with other columns cannot be compared.
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.problems import InvalidInput

Row = Mapping[str, Any]

_PREFIX = "batch-"
_SUBJECT_FIELDS = (
    "goal",
    "plan",
    "recipe",
    "role",
    "files",
    "context",
    "labels",
    "follows",
    "concurrency_key",
    "idempotency_key",
)
"""With `inputs`, these say what an item is about. Its other fields only say how it is run."""


@dataclass(frozen=True)
class RowKey:
    key: str
    old_goal: str | None
    """The goal that the row already has."""


def row_of(item: Mapping[str, Any], body: Mapping[str, Any]) -> Row:
    """Give what tells an item from the others. `body` is the item as it is sent."""
    row = {f"inputs.{name}": value for name, value in (item.get("inputs") or {}).items()}
    for field in _SUBJECT_FIELDS:
        value = item.get(field)
        if isinstance(value, os.PathLike | str):
            # A folder or a plan's file is known by its path, so that an edit to it does not make the row a new one.
            row[field] = os.fspath(value)
        elif value and field in ("plan", "files"):
            row[field] = body[field]
        elif value:
            row[field] = value
    return row


def default_name(rows: Sequence[Row]) -> str:
    return digest(sorted(map(_row_digest, rows)))[:12]


def keys_for(name: str, rows: Sequence[Row], bodies: Sequence[Row], old_goals: Mapping[str, str]) -> list[RowKey]:
    """`old_goals` has the ids of the goals that the batch has so far, by their keys."""
    columns = digest(sorted({column for row in rows for column in row}))[:12]
    old_keys_by_row = {key.partition(".")[0]: key for key in old_goals}
    row_parts = _numbered_keys(name, list(map(_row_digest, rows)))
    # Version 0.1.0 made a key from the whole submission, and its goals may still be stored.
    first_keys = _numbered_keys(name, list(map(digest, bodies)))
    keys = []
    for body, row_part, first_key in zip(bodies, row_parts, first_keys, strict=True):
        key = body.get("idempotency_key") or old_keys_by_row.get(row_part) or old_keys_by_row.get(first_key)
        key = str(key or f"{row_part}.{columns}").strip()
        keys.append(RowKey(key, old_goals.get(key)))
    if any(each.old_goal is None for each in keys):
        _require_comparable(name, old_goals, {each.key for each in keys}, columns)
    return keys


def _row_digest(row: Row) -> str:
    """Values count as text, so a row is the same in CSV and in JSON, and whatever type a plan gives it."""
    return digest(["row", {column: _as_written(value) for column, value in row.items()}])


def _as_written(value: Any) -> Any:
    if isinstance(value, Mapping | list):
        return value
    return as_text(value)


def _numbered_keys(name: str, contents: list[str]) -> list[str]:
    """Two equal rows are two goals, so the key counts them."""
    times_seen = Counter[str]()
    keys = []
    for content in contents:
        times_seen[content] += 1
        keys.append(_PREFIX + digest([name, content, times_seen[content]]))
    return keys


def _require_comparable(name: str, old_goals: Mapping[str, str], matched: set[str], columns: str) -> None:
    """A row that looks new may be that of an old goal whose key was made in another way."""
    for key, goal_id in old_goals.items():
        if key in matched or not key.startswith(_PREFIX) or key.endswith(f".{columns}"):
            continue
        how = "from rows with other columns" if "." in key else "by an earlier version, from other rows or options"
        raise InvalidInput(
            f"the batch {name!r} has goals, such as {goal_id}, that were made {how}, so it is not known which rows "
            "are done. Nothing new was started. Run it as before, or give the rows that are still to do another name"
        )
