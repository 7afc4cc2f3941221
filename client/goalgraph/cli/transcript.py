"""A goal's progress as plain lines, for a pipe or a log. A task's text stands behind a bar, as it is written."""

import sys
from collections import Counter
from typing import Self

from goalgraph.cli.terminal import note, one_line
from goalgraph_shared.contracts.views import Event, GoalView, LiveEvent
from goalgraph_shared.text import printable

_QUIET_EVENTS = ("task.ready", "task.pending", "task.preparing", "step.recorded")
_MAX_SIDE_CHARS = 500
"""Of a task whose text is not the goal's result."""


def no_worker(goal: GoalView) -> str:
    roles = goal.roles_without_workers
    start = "planner" if roles[0] == "planner" else f"worker --role {roles[0]}"
    return f"No worker serves {', '.join(roles)}. The goal goes on when one starts, as in: goalgraph {start}"


class Transcript:
    def __init__(self, goal: GoalView) -> None:
        self._began, self._is_live = goal.created_at, goal.ended_at is None
        self._writer: str | None = None
        """The task whose line is unfinished."""
        self._written: Counter[str] = Counter()
        self._notices: list[str] = []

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
        notices = [no_worker(goal)] if goal.roles_without_workers else []
        notices += [f"The goal {wait}" for wait in goal.waits if wait.task is None]
        for notice in notices:
            if notice not in self._notices:
                self._end_line()
                note(notice)
        self._notices = notices

    def _write(self, task: str, text: str, is_result: bool) -> None:
        text = text if is_result else text[: max(0, _MAX_SIDE_CHARS - self._written[task])]
        if text and self._is_live:
            margin = f"\n{'':9}{printable(task)} | "
            if self._writer != task:
                self._end_line()
                sys.stderr.write(margin[1:])
            self._writer = task
            self._written[task] += len(text)
            print(printable(text).replace("\n", margin), end="", file=sys.stderr, flush=True)

    def _say(self, event: Event | LiveEvent, text: str) -> None:
        self._end_line()
        note(f"{(event.at - self._began).total_seconds():6.1f}s  {text}")

    def _end_line(self) -> None:
        if self._writer is not None:
            self._writer = None
            note("")


def _describe(event: Event | LiveEvent) -> str:
    subject, _, what = event.type.partition(".")
    role = f" ({event.data['role']})" if event.data.get("role") else ""
    who = f"{event.task}{role}" if subject == "task" else subject + (f" of {event.task}" if event.task else "")
    detail = next(filter(None, map(event.data.get, ("message", "correction", "reason", "name"))), "")
    return f"{who} {what}" + (f": {one_line(str(detail), 200)}" if detail else "")
