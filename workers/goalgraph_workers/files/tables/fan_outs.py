"""The outputs of a `for_each` as rows, each beside its item."""

import json
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import shorten
from goalgraph_workers.files.tables.records import as_record
from goalgraph_workers.files.workspace import Workspace

_MAX_NAMED_ITEMS = 10
_MAX_ITEM_CHARS = 80


@dataclass(frozen=True)
class FanOut:
    task: str
    items: list[Any]
    outputs: list[Any]
    """The output of an element that failed or was skipped is None."""

    def records(self) -> list[dict[str, Any]]:
        """The first field of each record is the item. A field of the outputs that is called `item` keeps its name."""
        rows = [(item, row) for item, output in zip(self.items, self.outputs, strict=True) for row in _rows_of(output)]
        item_column = "item"
        taken = {name.lower() for _, row in rows for name in row}
        while item_column in taken:
            item_column = f"source_{item_column}"
        return [{item_column: item, **row} for item, row in rows]

    def gap(self) -> str | None:
        """Say which items have no row, if any."""
        missing = [item for item, output in zip(self.items, self.outputs, strict=True) if output is None]
        if not missing:
            return None
        named = ", ".join(shorten(as_text(item), _MAX_ITEM_CHARS) for item in missing[:_MAX_NAMED_ITEMS])
        if len(missing) > _MAX_NAMED_ITEMS:
            named += f" and {len(missing) - _MAX_NAMED_ITEMS:,} more"
        return (
            f"the task {self.task} gave no output for {len(missing):,} of its {len(self.items):,} items, "
            f"so its table and all counts and sums over it leave out: {named}"
        )


def fan_out_tasks(workspace: Workspace) -> list[str]:
    return [task for task, given in workspace.inputs.items() if given.items is not None and given.absent is None]


def load_fan_out(workspace: Workspace, task: str) -> FanOut:
    given = workspace.inputs[task]
    assert given.items is not None
    return FanOut(task, _load(workspace, given.items), _load(workspace, given.value))


def _load(workspace: Workspace, value: Value) -> Any:
    if value.blob is None:
        return value.inline
    return json.loads(workspace.blobs.get(value.blob))


def _rows_of(output: Any) -> list[dict[str, Any]]:
    if output is None:
        return []
    if isinstance(output, list):
        return [as_record(each) for each in output]
    return [as_record(output)]
