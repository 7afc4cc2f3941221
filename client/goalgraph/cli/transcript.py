"""A goal's progress as plain lines, for a pipe or a log. A task's text stands behind a bar, as it is written."""

import sys
from collections import Counter
from typing import Self

from goalgraph.cli.terminal import note, one_line
from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.views import Event, GoalView, LiveEvent
from goalgraph_shared.text import printable

_QUIET_EVENTS = ("task.ready", "task.pending", "task.preparing", "step.recorded")
_EFFECT_EVENTS = {
    "effect.undone": "was undone",
    "effect.left_standing": "was not undone, and is left standing",
    "effect.taken_over": "had been made before, and is not made again",
    "effect.unknown": "may or may not have taken effect",
}
_MAX_SIDE_CHARS = 500
"""How much is shown of the text of a task that is not the goal's result."""


def worker_command(role: str) -> str:
    if role == PLANNER:
        return "goalgraph planner"
    return f"goalgraph worker --role {role}"


def no_worker(goal: GoalView) -> str:
    roles = goal.roles_without_workers
    return f"No worker serves {', '.join(roles)}. The goal goes on when one starts, as in: {worker_command(roles[0])}"


class Transcript:
    def __init__(self, goal: GoalView) -> None:
        self._began = goal.created_at
        self._is_live = goal.ended_at is None
        self._writer: str | None = None
        """The task whose line is unfinished."""
        self._written: Counter[str] = Counter()
        """How many characters of each task's text have been shown."""
        self._notices: list[str] = []
        """What was last said about why the goal stands still. It is said again only if it changes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_line()

    def take(self, event: Event | LiveEvent) -> None:
        if event.type == "output.delta":
            self._write(str(event.task), event.data["text"], event.data["is_result"])
        elif event.type == "output.reset":
            if self._written.pop(str(event.task), 0):
                self._say(event, f"{event.task} dropped what it wrote")
        elif event.type == "task.progress":
            self._say(event, f"{event.task}: {one_line(event.data['text'], 200)}")
        elif event.type not in _QUIET_EVENTS:
            self._say(event, _describe(event))

    def show(self, goal: GoalView) -> None:
        notices = []
        if goal.roles_without_workers:
            notices.append(no_worker(goal))
        notices += [f"The goal {wait}" for wait in goal.waits if wait.task is None]
        for notice in notices:
            if notice not in self._notices:
                self._end_line()
                note(notice)
        self._notices = notices

    def _write(self, task: str, text: str, is_result: bool) -> None:
        if not is_result:
            room = max(0, _MAX_SIDE_CHARS - self._written[task])
            text = text[:room]
        if not text or not self._is_live:
            return
        margin = f"{'':9}{printable(task)} | "
        if self._writer != task:
            self._end_line()
            sys.stderr.write(margin)
        self._writer = task
        self._written[task] += len(text)
        print(printable(text).replace("\n", f"\n{margin}"), end="", file=sys.stderr, flush=True)

    def _say(self, event: Event | LiveEvent, text: str) -> None:
        self._end_line()
        note(f"{(event.at - self._began).total_seconds():6.1f}s  {text}")

    def _end_line(self) -> None:
        if self._writer is not None:
            self._writer = None
            note("")


def _describe(event: Event | LiveEvent) -> str:
    if event.type == "plan.accepted":
        return f"{event.task} accepted the plan"
    if event.type in _EFFECT_EVENTS:
        return f"{event.task}: its call of {event.data.get('tool')} {_EFFECT_EVENTS[event.type]}"
    line = f"{_subject(event)} {event.type.partition('.')[2]}"
    for name in ("message", "correction", "reason", "name"):
        if detail := event.data.get(name):
            return f"{line}: {one_line(str(detail), 200)}"
    return line


def _subject(event: Event | LiveEvent) -> str:
    kind = event.type.partition(".")[0]
    if kind == "task" and event.data.get("role"):
        return f"{event.task} ({event.data['role']})"
    if kind == "task":
        return str(event.task)
    if event.task:
        return f"{kind} of {event.task}"
    return kind
