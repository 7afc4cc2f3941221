"""The task graph on a terminal, redrawn in place."""

from collections.abc import Callable
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from goalgraph.cli.terminal import one_line
from goalgraph_shared.contracts.views import Event, GoalView, TaskView
from goalgraph_shared.jsondata import as_text

_MAX_DRAWN_TASKS = 200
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
        self._live = Live(console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, goal: GoalView, events: list[Event]) -> None:
        if sum(goal.progress.values()) > _MAX_DRAWN_TASKS:
            self._tasks = []
        elif events:
            self._tasks = [task for task in self._fetch_tasks() if task.state != "dropped"]
        counts = ", ".join(f"{count} {state}" for state, count in goal.progress.items())
        heading = Text(f"{goal.id} {goal.state}, {goal.seconds:.0f} s, {goal.usage.tokens:,} tokens: {counts}", "bold")
        waits = {wait.task: str(wait) for wait in goal.waits}
        heading.append(f" It {one_line(waits[None], 200)}." if None in waits else "")
        self._live.update(Group(heading, self._table(waits)), refresh=True)

    def _table(self, waits: dict[str | None, str]) -> Table:
        room = max(3, self._live.console.height - 3)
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
            name = Text.assemble((f"{mark} {task.id}", style), (needs, "dim"))
            table.add_row(
                name,
                Text(task.role),
                Text(task.state, style),
                Text(one_line(waits.get(task.id) or describe(task), 200)),
            )
        return table


def describe(task: TaskView) -> str:
    if task.state == "failed" and task.failure:
        return task.failure.message
    if task.state == "succeeded" and task.kind not in ("survey", "plan"):
        return as_text(task.output)
    return "" if task.kind in ("survey", "plan") else str(task.spec.get("objective") or task.spec.get("tool") or "wait")
