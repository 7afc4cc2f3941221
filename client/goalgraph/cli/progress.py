"""Following a goal to its end: a live graph on a terminal, plain lines in a pipe, and then how it went."""

import shlex
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.connection import PrivateClient
from goalgraph.cli.effects import effect_lines
from goalgraph.cli.request_prompts import ask_on_terminal, has_person
from goalgraph.cli.terminal import note, one_line, readable, say, say_json
from goalgraph.cli.transcript import Transcript
from goalgraph.client import Client, Goal
from goalgraph.operations.goals import BUSY, get_patiently
from goalgraph_shared.contracts.views import Event, GoalView, LiveEvent

if TYPE_CHECKING:
    from goalgraph.cli.live_graph import LiveGraph

_MAX_LISTED = 20
_REFRESH_SECONDS = 0.3


def follow_and_ask(client: Client, goal_id: str) -> GoalView:
    """Follow the goal, and put its requests to the person at the terminal, if there is one."""
    after = 0
    while True:
        goal = follow(client, goal_id, after)
        if goal.state != "waiting" or not has_person():
            return goal
        if not ask_on_terminal(client, client.requests(goal_id)):
            return goal
        after = goal.last_event


def follow_or_cancel(client: Client, goal: Goal) -> GoalView:
    """Follow a goal that this command has started, and cancel it if the command is interrupted."""
    note(f"Goal {goal.id}")
    if goal.held_up_by is not None and isinstance(client, PrivateClient):
        return goal  # Nothing would ever end the goal that is ahead of it.
    try:
        return follow_and_ask(client, goal.id)
    except KeyboardInterrupt:
        note(f"Cancelling {goal.id}")
        _see_undoing_through(client, goal.cancel())
        raise


def _see_undoing_through(client: Client, goal: GoalView) -> None:
    if goal.is_undoing:
        note("It is undoing its effects. Press Ctrl-C again to stop waiting for that.")
        goal = follow(client, goal.id, goal.last_event)
    for line in effects_to_mention(goal):
        note(line)
    if goal.state == "waiting":
        note(f"An undo waits for a person. With the service running, see: goalgraph requests --goal {goal.id}")


def exit_code(goal: GoalView) -> int:
    if goal.held_up_by is not None:
        return WAITING
    return {"failed": FAILED, "cancelled": FAILED, "waiting": WAITING}.get(goal.state, 0)


def report(goal: GoalView, as_json: bool) -> int:
    """Print the result on standard output, and what stands beside it on standard error. Return the exit code."""
    lines = list(_beside_the_result(goal))
    for line in lines[:_MAX_LISTED]:
        note(line)
    if len(lines) > _MAX_LISTED:
        note(f"... and {len(lines) - _MAX_LISTED} more; --json has them all")
    for line in effects_to_mention(goal):
        note(line)
    if goal.held_up_by is not None:
        note(f"Goal {goal.id} is queued behind {goal.held_up_by}, which has to end first. `goalgraph up` runs both.")
    if goal.reason is not None:
        note(f"Goal {goal.id} {goal.state} ({goal.reason.code}): {goal.reason.message}")
    for line in how_to_fetch_drafts(goal):
        note(line)
    if goal.state == "waiting":
        note(f"With the service running, see: goalgraph requests --goal {goal.id}")
    if as_json:
        say_json(goal)
    elif goal.state == "succeeded":
        say(readable(goal.result))
    return exit_code(goal)


def effects_to_mention(goal: GoalView) -> Iterator[str]:
    """The effects that a goal's success rests on go without saying."""
    effects = goal.effects
    if goal.state == "succeeded":
        effects = [effect for effect in effects if effect.state == "undone" or effect.abandoned]
    return effect_lines(effects)


def how_to_fetch_drafts(goal: GoalView) -> Iterator[str]:
    """A goal that succeeded in spite of a failed task has no use for that task's draft."""
    if not goal.drafts or goal.state == "succeeded":
        return
    yield f"These tasks left a draft that failed its checks: {one_line(', '.join(goal.drafts), 200)}"
    command = f"goalgraph result {goal.id} --draft {shlex.quote(goal.drafts[0])}"
    yield f"To fetch one, with --diff or --out DIR for its files: {command}"


def _beside_the_result(goal: GoalView) -> Iterator[str]:
    for source in goal.sources:
        if source.quote:
            yield f'source: {source.source}: "{one_line(source.quote, 120)}"'
        else:
            yield f"source: {source.source}"
    for caveat in goal.caveats:
        yield f"caveat: {caveat}"
    if goal.state == "succeeded":
        for failure in goal.failures:
            yield f"failed: {failure.task}: {one_line(failure.message, 200)}"
    for file in goal.files:
        yield f"{file.change}: {file.path}"


def follow(client: Client, goal_id: str, after: int = 0) -> GoalView:
    """Show progress on standard error until the goal ends or waits for a person."""
    goal = client._run(get_patiently(goal_id))
    fetched_at = time.monotonic()
    with _display(client, goal) as display:
        for events in _batches(client.stream(goal_id, after=after)):
            for event in events:
                display.take(event)
            if time.monotonic() - fetched_at >= _REFRESH_SECONDS:
                goal = client._run(get_patiently(goal_id))
                fetched_at = time.monotonic()
            display.show(goal)
        goal = client._run(get_patiently(goal_id))
        display.show(goal)
    if goal.state in BUSY:
        # Someone has answered or retried the goal since the stream ended.
        return follow(client, goal_id, goal.last_event)
    return goal


def _batches(stream: Iterator[Event | LiveEvent]) -> Iterator[list[Event | LiveEvent]]:
    """Yield the events that have come, as soon as they come, and an empty list now and then while none do."""
    arrivals: SimpleQueue[Event | LiveEvent | Exception] = SimpleQueue()

    def read() -> None:
        try:
            while True:
                arrivals.put(next(stream))
        except Exception as error:
            # The last thing in the queue is the stream's StopIteration, or its error.
            arrivals.put(error)

    threading.Thread(target=read, name="events", daemon=True).start()
    while True:
        batch = []
        with suppress(Empty):
            batch.append(arrivals.get(timeout=_REFRESH_SECONDS))
            while True:
                batch.append(arrivals.get_nowait())
        yield [each for each in batch if not isinstance(each, Exception)]
        match batch:
            case [*_, StopIteration()]:
                return
            case [*_, Exception() as error]:
                raise error


def _display(client: Client, goal: GoalView) -> "Transcript | LiveGraph":
    if not sys.stderr.isatty():
        return Transcript(goal)
    from goalgraph.cli.live_graph import LiveGraph  # Rich is slow to import.

    return LiveGraph(client)
