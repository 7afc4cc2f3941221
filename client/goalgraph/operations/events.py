"""A goal's events: those so far, and following it with its live output."""

from pydantic_core import from_json

from goalgraph.operations.calls import OUTAGE_PATIENCE_SECONDS, Call, Emit, Operation, Pause, Read, path_of, send
from goalgraph.operations.goals import BUSY, get_patiently
from goalgraph_shared.contracts.views import Event, LiveEvent

_SILENCE_SECONDS = 45.0
"""The service says something every 15 s."""
_RECONNECT_SECONDS = 0.2
_DATA = b"data: "


def events(goal_id: str, *, after: int = 0) -> Operation[list[Event]]:
    """The events so far whose ids are greater than `after`."""
    call = Call("GET", path_of("goals", goal_id, "events"), query={"after": after, "follow": False})
    lines = (yield from send(call, OUTAGE_PATIENCE_SECONDS)).split(b"\n")
    return [Event.model_validate_json(line.removeprefix(_DATA)) for line in lines if line.startswith(_DATA)]


def stream(goal_id: str, *, after: int = 0) -> Operation[None]:
    while True:
        query = {"after": after, "live": True, "until_waiting": True}
        path, unread = path_of("goals", goal_id, "events"), bytearray()
        call = Call("GET", path, query=query, timeout_seconds=_SILENCE_SECONDS, is_streamed=True)
        yield from send(call, OUTAGE_PATIENCE_SECONDS)
        while isinstance(chunk := (yield Read()), bytes) and chunk:
            unread += chunk
            *lines, unread = unread.split(b"\n") if b"\n" in chunk else [unread]
            for data in (from_json(line.removeprefix(_DATA)) for line in lines if line.startswith(_DATA)):
                after = data["id"] or after
                yield Emit((Event if data["id"] else LiveEvent).model_validate(data))
        # A service that stops ends its streams too.
        goal = yield from get_patiently(goal_id)
        if goal.state not in BUSY and goal.last_event <= after:
            return
        yield Pause(_RECONNECT_SECONDS)
