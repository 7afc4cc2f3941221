"""Following a goal to its end: a live graph on a terminal, plain lines in a pipe, and then how it went."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.requests import ask_on_terminal
from goalgraph.cli.terminal import note, one_line, readable, say, say_json
from goalgraph.client import Client
from goalgraph.operations.goals import settled
from goalgraph_shared.contracts.views import Event, GoalView, WaitView
from goalgraph_shared.jsondata import as_text

_MAX_LISTED = 20
_REFRESH_SECONDS = 0.3
_QUIET_EVENTS = ("task.ready", "task.pending", "task.preparing", "step.recorded")
Show = Callable[[GoalView, list[Event]], None]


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
    unserved: list[str] = []
    told: list[WaitView] = []
    with _display(client, goal_id) as show:
        while True:
            goal = client._run(settled(goal_id, _REFRESH_SECONDS))
            events = client.events(goal_id, after=after) if goal.last_event > after else []
            after = events[-1].id if events else after
            show(goal, events)
            if goal.state not in ("planning", "running"):
                return goal
            if goal.roles_without_workers not in (unserved, []):
                note(no_worker(goal))
            unserved = goal.roles_without_workers
            if (held := [wait for wait in goal.waits if wait.task is None]) not in (
                told,
                [],
            ) and not sys.stderr.isatty():
                note(f"The goal {held[0]}")
            told = held


def no_worker(goal: GoalView) -> str:
    roles = goal.roles_without_workers
    start = "planner" if roles[0] == "planner" else f"worker --role {roles[0]}"
    return f"No worker serves {', '.join(roles)}. The goal goes on when one starts, as in: goalgraph {start}"


@contextmanager
def _display(client: Client, goal_id: str) -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield _print_lines
        return
    from goalgraph.cli.live_graph import LiveGraph  # Rich is slow to import.

    with LiveGraph(partial(client.tasks, goal_id)) as graph:
        yield graph.show


def _print_lines(goal: GoalView, events: list[Event]) -> None:
    for event in events:
        if event.type not in _QUIET_EVENTS:
            subject, _, what = event.type.partition(".")
            role = f" ({event.data['role']})" if "role" in event.data else ""
            who = f"{event.task}{role}" if subject == "task" else " ".join(filter(None, [subject, event.task]))
            detail = next(
                (str(event.data[name]) for name in ("message", "correction", "reason", "name") if event.data.get(name)),
                "",
            )
            seconds = (event.at - goal.created_at).total_seconds()
            note(f"{seconds:6.1f}s  {who} {what}" + (f": {one_line(detail, 200)}" if detail else ""))
