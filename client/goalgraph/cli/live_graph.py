"""The task graph on a terminal, with the end of the text that is being written, redrawn in place."""

import time
from itertools import groupby
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from goalgraph.cli.outline import Outline, Row, is_look
from goalgraph.cli.terminal import counted, one_line
from goalgraph.cli.transcript import no_worker
from goalgraph.client import Client
from goalgraph_shared.contracts.views import Event, GoalView, LiveEvent, RevisionView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import printable

_MAX_DRAWN_TASKS = 200
"""A larger goal shows only its counts, because its tasks would be fetched again for every change."""
_TEXT_LINES = 8
_FRAME_SECONDS = 0.04
_TO_ASCII = str.maketrans("✓✗●↻○·←", "+x*~o.<")
_MARKS = {
    "succeeded": ("✓", "green"),
    "failed": ("✗", "red"),
    "running": ("●", "cyan"),
    "expanded": ("●", "cyan"),
    "checking": ("●", "cyan"),
    "waiting": ("?", "yellow"),
    "delayed": ("↻", "yellow"),
    "ready": ("○", "none"),
}
_QUIET_MARK = ("·", "dim")


class LiveGraph:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._revisions: list[RevisionView] = []
        self._outline = Outline([], [])
        self._outlined_event = 0
        """The goal's last event at the time when the outline was made."""
        self._texts: dict[str, str] = {}
        """What each running task has written so far."""
        self._notes: dict[str | None, str] = {}
        """The last thing that each running task has said about its progress."""
        self._console = Console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def take(self, event: Event | LiveEvent) -> None:
        task = str(event.task)
        if event.type == "output.delta":
            self._texts[task] = self._texts.get(task, "") + event.data["text"]
        elif event.type == "task.progress":
            self._notes[task] = event.data["text"]
        elif event.type == "lease.expired":
            self._console.print(Text(f"{printable(task)} lost its worker, and goes on with another", "yellow"))
        elif event.type == "output.reset" or event.type.startswith("task."):
            self._texts.pop(task, None)
            self._notes.pop(task, None)

    def show(self, goal: GoalView) -> None:
        if goal.last_event > self._outlined_event:
            self._outline = self._fetch_outline(goal)
            self._outlined_event = goal.last_event
        text_lines = self._text_lines()
        # The goal's heading may wrap, and each stage has a heading of its own.
        room = self._console.height - len(text_lines) - goal.stages - 5
        table = self._table(goal, self._outline.rows(max(3, room)))
        self._live.update(Group(_heading(goal), table, *text_lines), refresh=True)
        time.sleep(_FRAME_SECONDS)

    def _fetch_outline(self, goal: GoalView) -> Outline:
        if sum(goal.progress.values()) > _MAX_DRAWN_TASKS:
            return Outline([], [])
        tasks = self._client.tasks(goal.id)
        has_planner = any(task.kind == "plan" for task in tasks)
        if has_planner and goal.revision > len(self._revisions):
            self._revisions = self._client.revisions(goal.id)
        return Outline(tasks, self._revisions)

    def _text_lines(self) -> list[Text]:
        """Return the last lines of the task that began to write first."""
        if not self._texts:
            return []
        task, text = next(iter(self._texts.items()))
        width = self._console.width
        tail = printable(text[-_TEXT_LINES * width :])
        lines = Text(tail).wrap(self._console, width)
        return [Text(f"{task} writes:", "dim"), *lines[-_TEXT_LINES:]]

    def _table(self, goal: GoalView, rows: list[Row]) -> Table:
        table = Table.grid(padding=(0, 2), expand=True)
        table.add_column("task", no_wrap=True, max_width=max(32, self._console.width // 3))
        table.add_column("role", no_wrap=True, max_width=32)
        table.add_column("state", no_wrap=True)
        table.add_column("detail", no_wrap=True, ratio=1)
        doing = {wait.task: str(wait) for wait in goal.waits} | self._notes
        has_stages = any(row.stage > 1 for row in rows)
        for stage, rows_of_stage in groupby(rows, key=lambda row: row.stage):
            if has_stages:
                table.add_row(Text(f"Stage {stage}", "bold"))
            for row in rows_of_stage:
                task = row.task
                _, style = _MARKS.get(task.state, _QUIET_MARK)
                detail = one_line(doing.get(task.id) or row.detail, 200)
                table.add_row(self._name(row), Text(task.role), Text(task.state, style), Text(detail))
        return table

    def _name(self, row: Row) -> Text:
        """Return a task's mark and id, with what it works on: an element's item, or else the tasks that it needs."""
        task = row.task
        mark, style = _MARKS.get(task.state, _QUIET_MARK)
        name = Text(f"{'  ' * row.depth}{self._drawable(mark)} {task.id}", style)
        if task.item is not None:
            name.append(f" {one_line(as_text(task.item), 40)}", "dim default")
        elif task.needs and not is_look(task):
            # A look needs the survey, but what it works on is all that stands above it.
            name.append(f" {self._drawable('←')} {', '.join(task.needs)}", "dim default")
        return name

    def _drawable(self, mark: str) -> str:
        if self._console.options.ascii_only:
            return mark.translate(_TO_ASCII)
        return mark


def _heading(goal: GoalView) -> Text:
    counts = ", ".join(f"{count} {state}" for state, count in goal.progress.items())
    spent = f"{goal.seconds:.0f} s, {counted(goal.usage.tokens, 'token')}"
    heading = Text(f"{goal.id} {goal.state}, {spent}: {counts}", "bold")
    for wait in goal.waits:
        if wait.task is None:
            heading.append(f" It {one_line(str(wait), 200)}.")
    if goal.roles_without_workers:
        heading.append(f"\n{no_worker(goal)}", "not bold")
    return heading
