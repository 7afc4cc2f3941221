"""A goal's events: those so far, and following it with its live output."""

from collections.abc import Iterator

from pydantic_core import from_json

from goalgraph.operations.calls import OUTAGE_PATIENCE_SECONDS, Call, Emit, Operation, Pause, Read, path_of, send
from goalgraph.operations.goals import BUSY, get_patiently
from goalgraph_shared.contracts.views import Event, LiveEvent

_SILENCE_SECONDS = 45.0
"""The service says something every 15 s, so a stream that is silent for this long is broken."""
_RECONNECT_SECONDS = 0.2
_DATA = b"data: "


def events(goal_id: str, *, after: int = 0) -> Operation[list[Event]]:
    """The events so far whose ids are greater than `after`."""
    call = Call("GET", path_of("goals", goal_id, "events"), query={"after": after, "follow": False})
    reply = yield from send(call, OUTAGE_PATIENCE_SECONDS)
    return [Event.model_validate_json(data) for data in _data_lines(reply)]


def stream(goal_id: str, *, after: int = 0) -> Operation[None]:
    """Emit events until the goal ends or waits for a person, and reconnect as often as that takes."""
    while True:
        after = yield from _stream_until_closed(goal_id, after)
        # A service that stops ends its streams too, so only the goal can say whether more is to come.
        goal = yield from get_patiently(goal_id)
        if goal.state not in BUSY and goal.last_event <= after:
            return
        yield Pause(_RECONNECT_SECONDS)


def _stream_until_closed(goal_id: str, after: int) -> Operation[int]:
    """Emit the events of one connection, and return the id of the last stored one."""
    query = {"after": after, "live": True, "until_waiting": True}
    path = path_of("goals", goal_id, "events")
    call = Call("GET", path, query=query, timeout_seconds=_SILENCE_SECONDS, is_streamed=True)
    yield from send(call, OUTAGE_PATIENCE_SECONDS)
    unread = bytearray()
    while True:
        chunk = yield Read()
        if not isinstance(chunk, bytes) or not chunk:
            return after
        unread += chunk
        if b"\n" not in chunk:
            continue
        whole_lines, _, unread = unread.rpartition(b"\n")
        for data in map(from_json, _data_lines(bytes(whole_lines))):
            if data["id"]:
                after = data["id"]
                yield Emit(Event.model_validate(data))
            else:
                yield Emit(LiveEvent.model_validate(data))


def _data_lines(text: bytes) -> Iterator[bytes]:
    """Yield the JSON of each server-sent event."""
    for line in text.split(b"\n"):
        if line.startswith(_DATA):
            yield line.removeprefix(_DATA)
