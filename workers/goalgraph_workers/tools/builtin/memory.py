"""Tools for notes that outlive a goal. No role has them unless it is given them."""

import json
from contextlib import suppress
from typing import Any

from goalgraph_shared.jsondata import encode
from goalgraph_shared.toolkit import ToolError, tool
from goalgraph_workers.runtime.api import Refused
from goalgraph_workers.tools.context import CallContext


@tool(effect="read")
def read_note(ctx: CallContext, key: str) -> dict[str, Any] | None:
    """Read the note that an earlier goal kept under this key. Null if there is none."""
    return next(iter(_ask_service(ctx, tool="read_note", key=key)), None)


@tool(effect="read")
def search_notes(ctx: CallContext, query: str) -> list[dict[str, Any]]:
    """Find the notes of earlier goals that best match some keywords."""
    return _ask_service(ctx, tool="search_notes", text=query)


# This is pure as `write_file` is: a note counts only once the task succeeds, and a new round has to write it again.
@tool(effect="pure", trusted=True)
def write_note(ctx: CallContext, key: str, text: str) -> str:
    """Keep a note for later goals, in place of any with this key."""
    _ask_service(ctx, tool="write_note", key=key, text=text)
    return key


def _ask_service(ctx: CallContext, **call: str) -> list[dict[str, Any]]:
    try:
        notes: list[dict[str, Any]] = json.loads(ctx.attempt.blobs.send("POST", "/worker/notes", encode(call)))
    except Refused as refusal:
        message = str(refusal)
        with suppress(ValueError, KeyError):
            message = json.loads(message)["detail"]
        raise ToolError(message) from None
    return notes
