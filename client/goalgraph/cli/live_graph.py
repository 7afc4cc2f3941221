"""The task graph on a terminal, with the end of the text that is being written, redrawn in place."""

import time
from collections.abc import Callable
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from goalgraph.cli.terminal import one_line
from goalgraph.cli.transcript import no_worker
from goalgraph_shared.contracts.views import Event, GoalView, LiveEvent, TaskView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import printable

_MAX_DRAWN_TASKS = 200
_TEXT_LINES = 8
_FRAME_SECONDS = 0.04
_PLAIN = str.maketrans("✓✗●↻○·←", "+x*~o.<")
_LOOKS = {
    "succeeded": ("✓", "green"),
    "failed": ("✗", "red"),
    "running": ("●", "cyan"),
    "expanded": ("●", "cyan"),
    "checking": ("●", "cyan"),
    "waiting": ("?", "yellow"),
    "delayed": ("↻", "yellow"),
    "ready": ("○", "none"),
}


class LiveGraph:
    def __init__(self, fetch_tasks: Callable[[], list[TaskView]]) -> None:
        self._fetch_tasks = fetch_tasks
        self._tasks: list[TaskView] = []
        self._texts: dict[str, str] = {}
        self._notes: dict[str | None, str] = {}
        self._shown_event = 0
        self._live = Live(console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)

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
            self._live.console.print(Text(f"{printable(task)} lost its worker, and goes on with another", "yellow"))
        elif event.type == "output.reset" or event.type.startswith("task."):
            self._texts.pop(task, None)
            self._notes.pop(task, None)

    def show(self, goal: GoalView) -> None:
        if sum(goal.progress.values()) > _MAX_DRAWN_TASKS:
            self._tasks = []
        elif goal.last_event > self._shown_event:
            self._tasks = [task for task in self._fetch_tasks() if task.state != "dropped"]
        self._shown_event = goal.last_event
        counts = ", ".join(f"{count} {state}" for state, count in goal.progress.items())
        heading = Text(f"{goal.id} {goal.state}, {goal.seconds:.0f} s, {goal.usage.tokens:,} tokens: {counts}", "bold")
        waits = {wait.task: str(wait) for wait in goal.waits}
        heading.append(f" It {one_line(waits[None], 200)}." if None in waits else "")
        heading.append(f"\n{no_worker(goal)}" if goal.roles_without_workers else "", "not bold")
        lines = self._last_lines()
        table = self._table(waits | self._notes, max(3, self._live.console.height - len(lines) - 4))
        self._live.update(Group(heading, table, *lines), refresh=True)
        time.sleep(_FRAME_SECONDS)

    def _last_lines(self) -> list[Text]:
        """Of the task that began to write first."""
        console = self._live.console
        for task, text in self._texts.items():
            lines = Text(printable(text[-_TEXT_LINES * console.width :])).wrap(console, console.width)
            return [Text(f"{task} writes:", "dim"), *lines[-_TEXT_LINES:]]
        return []

    def _table(self, doing: dict[str | None, str], room: int) -> Table:
        tasks = self._tasks
        if len(tasks) > room:
            tasks = sorted(tasks, key=lambda task: (task.state == "succeeded", task.state == "pending"))[:room]
        table = Table.grid(padding=(0, 2), expand=True)
        for _ in range(3):
            table.add_column(no_wrap=True, max_width=32)
        table.add_column(no_wrap=True, ratio=1)
        for task in tasks:
            mark, style = _LOOKS.get(task.state, ("·", "dim"))
            needs = f" ← {', '.join(task.needs)}" if task.needs else ""
            if self._live.console.options.ascii_only:
                mark, needs = mark.translate(_PLAIN), needs.translate(_PLAIN)
            name = Text.assemble((f"{mark} {task.id}", style), (needs, "dim"))
            table.add_row(
                name,
                Text(task.role),
                Text(task.state, style),
                Text(one_line(doing.get(task.id) or describe(task), 200)),
            )
        return table


def describe(task: TaskView) -> str:
    if task.state == "failed" and task.failure:
        return task.failure.message
    if task.state == "succeeded" and task.kind not in ("survey", "plan"):
        return as_text(task.output)
    return "" if task.kind in ("survey", "plan") else str(task.spec.get("objective") or task.spec.get("tool") or "wait")
