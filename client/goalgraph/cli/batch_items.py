"""How the rows of a batch file become submissions."""

import re
from collections.abc import Collection

from goalgraph.cli.batch_files import Row, typed_cell
from goalgraph.cli.terminal import note
from goalgraph.operations.batch_rows import row_of
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.problems import unknown
from goalgraph_shared.prompts import as_data

_CSV_FIELDS = ("goal", "concurrency_key", "follows", "idempotency_key")
"""The columns of a CSV file that are fields of the submission. In JSON Lines any field can be given."""


def items_of(
    rows: Collection[Row], declared: dict[str, JsonSchema], *, goal: str | None, has_plan: bool, from_csv: bool
) -> list[Row]:
    """A plan takes the columns that are its `declared` inputs. A goal in words gets the other columns as data."""
    known = [*declared, *_CSV_FIELDS]
    if not from_csv:
        known += Submission.model_fields
    columns = list(dict.fromkeys(column for row in rows for column in row))
    meanings = _meanings(columns, known)
    for column in columns:
        if has_plan and column not in meanings:
            note(f"warning: a column is not used: {unknown('input', column, declared)}")

    items = []
    for row in rows:
        fields = {meanings[column]: value for column, value in row.items() if column in meanings}
        inputs = {name: fields.pop(name) for name in declared if name in fields}
        if from_csv:
            inputs = {name: typed_cell(text, declared[name]) for name, text in inputs.items()}
        item = {"goal": goal, **fields}
        if inputs:
            item["inputs"] = inputs
        other_columns = {column: value for column, value in row.items() if column not in meanings}
        if other_columns and not has_plan and isinstance(item["goal"], str):
            item["goal"] += f"\n{as_data(other_columns)}"
        items.append(item)
    return items


def identities_of(rows: Collection[Row], items: list[Row], *, goal: str | None, has_plan: bool) -> list[Row]:
    """Give what each row is known by when the batch is run again.

    That is never the batch's own `goal`, an option that the row sets, or a column that the plan does not use.
    """
    identities = []
    for row, item in zip(rows, items, strict=True):
        own = item
        if item["goal"] == goal or not has_plan:
            own = item | {"goal": None}
        identity = dict(row_of(own, item))
        if not has_plan:
            identity |= {column: row[column] for column in row if column == "goal" or column not in item}
        identities.append(identity)
    return identities


def _meanings(columns: list[str], known: list[str]) -> dict[str, str]:
    """Return the input or field that each column stands for, as `Order ID` does for `order_id`.

    A column that spells a name exactly wins over one that only resembles it.
    """
    spellings = {_folded(name): name for name in reversed(known)}
    meanings = {}
    for column in columns:
        resembled = spellings.get(_folded(column))
        if column in known:
            meanings[column] = column
        elif resembled and resembled not in columns:
            meanings[column] = resembled
    return meanings


def _folded(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading).casefold()
