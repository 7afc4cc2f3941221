"""A goal's tasks as the rows that a terminal shows: stage by stage, with each group's tasks beneath it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from goalgraph.cli.terminal import counted
from goalgraph_shared.contracts.views import RevisionView, TaskView
from goalgraph_shared.jsondata import as_text

_MAX_ELEMENTS = 10
"""A wider fan-out shows only this many of its elements. Its own row counts them all."""
_MAX_TURNS = 3
"""A loop shows only its latest turns."""
_NEEDS_ATTENTION = ("running", "checking", "expanded", "waiting", "delayed", "failed")
_ENDED = ("succeeded", "skipped", "cancelled")


@dataclass(frozen=True)
class Row:
    task: TaskView
    stage: int
    depth: int
    detail: str
    """What the task is to do or, once it has ended, what came of it."""


def is_look(task: TaskView) -> bool:
    return task.kind == "plan" and task.spec.get("id") == "look"


class Outline:
    def __init__(self, tasks: list[TaskView], revisions: list[RevisionView]) -> None:
        self._revisions = revisions
        self._children: defaultdict[str | None, list[TaskView]] = defaultdict(list)
        # A task that a revision changed keeps its place in the service's list, but belongs to that revision's stage.
        for task in sorted(tasks, key=lambda task: task.revision):
            if task.state != "dropped":
                self._children[task.parent].append(task)

    def rows(self, room: int) -> list[Row]:
        """Return at most `room` rows. Those that matter least are left out, and the rest keep their order."""
        rows = list(self._all_rows())
        by_importance = sorted(rows, key=lambda row: (_urgency(row.task), row.depth, -row.stage))
        kept = {row.task.id for row in by_importance[:room]}
        return [row for row in rows if row.task.id in kept]

    def _all_rows(self) -> Iterator[Row]:
        stage = 1
        for task in self._children[None]:
            yield from self._rows_of(task, stage, depth=0)
            if is_look(task) and self._revision_by(task) is not None:
                stage += 1

    def _rows_of(self, task: TaskView, stage: int, depth: int) -> Iterator[Row]:
        yield Row(task, stage, depth, self._detail(task))
        children = self._children[task.id]
        if task.kind == "for_each":
            shown = {each.id for each in sorted(children, key=_urgency)[:_MAX_ELEMENTS]}
            children = [each for each in children if each.id in shown]
        elif task.kind == "repeat":
            children = children[-_MAX_TURNS:]
        for child in children:
            yield from self._rows_of(child, stage, depth + 1)

    def _detail(self, task: TaskView) -> str:
        if task.state == "failed" and task.failure is not None:
            return task.failure.message
        if task.kind == "plan":
            return self._planning_detail(task)
        if task.kind == "undo":
            return f"the undo of {task.spec.get('tool')}"
        if task.kind == "survey":
            return ""
        if task.kind == "for_each" and self._children[task.id]:
            return _count_elements(self._children[task.id])
        if task.state == "succeeded":
            return as_text(task.output)
        if task.kind == "repeat" and self._children[task.id]:
            return f"turn {len(self._children[task.id]):,} of at most {task.spec['repeat']['max']:,}"
        return _job_of(task)

    def _planning_detail(self, task: TaskView) -> str:
        if task.state != "succeeded":
            if is_look(task):
                return "looks at what came of the plan"
            return ""
        if is_look(task) and task.output is not None:
            return "; ".join(["accepted", *task.caveats])
        revision = self._revision_by(task)
        if revision is None:
            return ""
        planned = f"planned {counted(len(revision.added) + len(revision.changed), 'task')}"
        if revision.reason:
            return f"{planned}: {revision.reason}"
        return planned

    def _revision_by(self, planner: TaskView) -> RevisionView | None:
        """Return the revision that a planning task led to. A look that accepts has an output, and leads to none."""
        if planner.state != "succeeded" or (is_look(planner) and planner.output is not None):
            return None
        for revision in self._revisions:
            if revision.task == planner.parent and revision.number > planner.revision:
                return revision
        return None


def _job_of(task: TaskView) -> str:
    if "plan" in task.spec:
        return str(task.spec.get("recipe") or task.spec["plan"].get("description") or "")
    job = str(task.spec.get("objective") or task.spec.get("tool") or "wait")
    if task.item is None:
        return job
    return job.replace("${item}", as_text(task.item))


def _urgency(task: TaskView) -> int:
    """A lower number is more worth showing: what is happening or went wrong, then what is to come, then the past."""
    if task.state in _NEEDS_ATTENTION:
        return 0
    if task.state in _ENDED:
        return 2
    return 1


def _count_elements(elements: list[TaskView]) -> str:
    states = Counter(element.state for element in elements)
    text = f"{states['succeeded']:,} of {len(elements):,} succeeded"
    for state in ("running", "waiting", "failed", "skipped"):
        if states[state]:
            text += f", {states[state]:,} {state}"
    return text
