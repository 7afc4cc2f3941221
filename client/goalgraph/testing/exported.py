"""What the models of an exported goal said."""

import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from goalgraph_shared.problems import InvalidInput


@dataclass
class Conversation:
    opening: str
    is_look: bool
    replies: list[dict[str, Any]] = field(default_factory=list)
    """Each has its `text` and its `calls`."""


def conversations_in(archive: str | os.PathLike[str]) -> list[Conversation]:
    try:
        with zipfile.ZipFile(archive) as opened, opened.open("tasks.jsonl") as lines:
            found = [each for line in lines for each in _conversations_of(json.loads(line))]
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise InvalidInput(f"{archive} is not an exported goal; make one with `goalgraph export ID`") from None
    if not found:
        raise InvalidInput(f"{archive} holds no replies of a model, so there is nothing to play")
    return found


def _conversations_of(task: dict[str, Any]) -> Iterator[Conversation]:
    """A step that has an opening and answers no earlier reply begins a conversation."""
    current = None
    for step in task["steps"]:
        if step["kind"] != "model" or step["error"] is not None:
            continue
        told = step["told"] or {}
        if told.get("opening") and not told.get("messages"):
            if current is not None:
                yield current
            current = Conversation(told["opening"], is_look="@look" in task["id"])
        if current is not None:
            current.replies.append(step["result"])
    if current is not None:
        yield current
