"""Following a goal: a live graph on a terminal, plain lines in a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from goalgraph.cli.output import note, one_line
from goalgraph.client import Client
from goalgraph.operations.goals import settled
from goalgraph_shared.contracts.views import Event, GoalView

_REFRESH_SECONDS = 0.3
_QUIET_EVENTS = ("task.ready", "task.pending", "task.preparing", "step.recorded")

Show = Callable[[GoalView, list[Event]], None]


def follow(client: Client, goal_id: str, after: int = 0) -> GoalView:
    """Show progress on standard error until the goal ends or waits for a person."""
    unserved: list[str] = []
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
