"""Following a goal to its end: a live graph on a terminal, plain lines in a pipe, and then how it went."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.requests import ask_on_terminal
from goalgraph.cli.terminal import note, one_line, readable, say, say_json
from goalgraph.cli.transcript import Transcript
from goalgraph.client import Client
from goalgraph.operations.goals import BUSY, get_patiently
from goalgraph_shared.contracts.views import Event, GoalView, LiveEvent
from goalgraph_shared.jsondata import as_text

if TYPE_CHECKING:
    from goalgraph.cli.live_graph import LiveGraph

_MAX_LISTED = 20
_REFRESH_SECONDS = 0.3


def see_through(client: Client, goal_id: str, after: int = 0) -> GoalView:
    """Follow the goal, and put its requests to the person at the terminal, if there is one."""
    while True:
        goal = follow(client, goal_id, after)
        if goal.state != "waiting" or not (sys.stdin.isatty() and sys.stderr.isatty()):
            return goal
        if not all(ask_on_terminal(client, request) for request in client.requests(goal_id)):
            return goal
        after = goal.last_event


def exit_code(goal: GoalView) -> int:
    return {"failed": FAILED, "cancelled": FAILED, "waiting": WAITING}.get(goal.state, 0)


def report(goal: GoalView, as_json: bool) -> int:
    """The result on standard output, and what stands beside it on standard error."""
    lines = [
        f"source: {each.source}" + (f': "{one_line(each.quote, 120)}"' if each.quote else "") for each in goal.sources
    ]
    lines += [f"caveat: {each}" for each in goal.caveats]
    if goal.state == "succeeded":
        lines += [f"failed: {each.task}: {one_line(each.message, 200)}" for each in goal.failures]
    else:
        lines += [f"effect: {each.tool}({one_line(as_text(each.args))}): {each.state}" for each in goal.effects]
    lines += [f"{each.change}: {each.path}" for each in goal.files]
    for line in lines[:_MAX_LISTED]:
        note(line)
    if len(lines) > _MAX_LISTED:
        note(f"... and {len(lines) - _MAX_LISTED} more; --json has them all")
    if goal.reason is not None:
        note(f"Goal {goal.id} {goal.state} ({goal.reason.code}): {goal.reason.message}")
    if goal.state == "waiting":
        note(f"With the service running, see: goalgraph requests --goal {goal.id}")
    if as_json:
        say_json(goal)
    elif goal.state == "succeeded":
        say(readable(goal.result))
    return exit_code(goal)


def follow(client: Client, goal_id: str, after: int = 0) -> GoalView:
    """Show progress on standard error until the goal ends or waits for a person."""
    goal, refresh_at = client._run(get_patiently(goal_id)), time.monotonic() + _REFRESH_SECONDS
    with _display(client, goal) as display:
        for events in _batches(client.stream(goal_id, after=after)):
            for event in events:
                display.take(event)
            if time.monotonic() >= refresh_at:
                goal, refresh_at = client._run(get_patiently(goal_id)), time.monotonic() + _REFRESH_SECONDS
            display.show(goal)
        display.show(goal := client._run(get_patiently(goal_id)))
    return goal if goal.state not in BUSY else follow(client, goal_id, goal.last_event)


def _batches(stream: Iterator[Event | LiveEvent]) -> Iterator[list[Event | LiveEvent]]:
    """What has come, at once, and an empty list now and then while nothing does."""
    arrivals: SimpleQueue[Event | LiveEvent | Exception] = SimpleQueue()

    def read() -> None:
        try:
            while True:
                arrivals.put(next(stream))
        except Exception as error:
            arrivals.put(error)

    threading.Thread(target=read, name="events", daemon=True).start()
    while True:
        batch = []
        with suppress(Empty):
            batch.append(arrivals.get(timeout=_REFRESH_SECONDS))
            while True:
                batch.append(arrivals.get_nowait())
        yield [each for each in batch if not isinstance(each, Exception)]
        if batch and isinstance(batch[-1], StopIteration):
            return
        if batch and isinstance(batch[-1], Exception):
            raise batch[-1]


def _display(client: Client, goal: GoalView) -> "Transcript | LiveGraph":
    if not sys.stderr.isatty():
        return Transcript(goal)
    from goalgraph.cli.live_graph import LiveGraph  # Rich is slow to import.

    return LiveGraph(partial(client.tasks, goal.id))
