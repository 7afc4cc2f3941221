"""The live events of one reader: whatever takes it from the text that it has to the text that stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

from goalgraph_orchestrator.coordinator.feeds import Draft, Feed, result_task
from goalgraph_orchestrator.engine.records import EventRecord, TaskRecord
from goalgraph_orchestrator.files.storage import Storage, load_value
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.views import LiveEvent, TaskState
from goalgraph_shared.jsondata import as_text

_RUNNING = "task.running"
_NOT_RUNNING = {f"task.{state}" for state in get_args(TaskState)} - {_RUNNING}
_WITH_OUTPUT = ("checking", "succeeded")


class Text(NamedTuple):
    attempt: int
    text: str = ""
    is_result: bool = False


def stored_texts(
    connection: Connection, storage: Storage, goal_id: str, events: Sequence[EventRecord]
) -> dict[int, Text]:
    """By the id of each event that stops an agent task, the task's text after that event.

    SQL has the last word on the text, whatever Redis has lost.
    """
    stops = [each for each in events if each.type in _NOT_RUNNING]
    found = queries.tasks(connection, goal_id, {str(each.task) for each in stops})
    tasks = {task.id: task for task in found if task.kind == "agent" and (task.attempts or task.work.output)}
    if not tasks:
        return {}
    result_id = result_task(connection, goal_id)
    texts = {}
    for event in stops:
        task = tasks.get(str(event.task))
        if task is None:
            continue
        text = ""
        if _gave_the_stored_output(event, task):
            text = as_text(load_value(storage, task.work.output))
        texts[event.id] = Text(task.attempts, text, is_result=task.id == result_id)
    return texts


def _gave_the_stored_output(event: EventRecord, task: TaskRecord) -> bool:
    """The task may have run again since the event, and then its output is that of a later round."""
    if event.type.removeprefix("task.") not in _WITH_OUTPUT or task.state not in _WITH_OUTPUT:
        return False
    return event.at >= (task.launch.ready_at or 0)


@dataclass(slots=True)
class _Known:
    """What the reader knows of one task."""

    text: str | None
    """The text that the reader shows. None means that it may be anything."""
    attempt: int = 0
    """The attempt that wrote that text."""
    started: int = 0
    """The latest attempt that the reader saw start."""
    stopped_at: int = 0
    """The latest event after which the task was not running."""
    last_note: tuple[int, int] = (0, 0)
    """The attempt and the number of the latest note of progress."""


class LiveReader:
    def __init__(self, feed: Feed, after: int) -> None:
        """A reader that starts after an event may hold text from an earlier connection."""
        self.feed = feed
        self._after = after
        self._known: dict[str, _Known] = {}
        self.first_needed = min([after, *(each.as_of for each in feed.drafts.values())])
        """The events after this one tell which drafts still stand."""

    def before(self, event: EventRecord, stored: Text | None) -> Iterator[LiveEvent]:
        """The live events that must go before a stored one. Call this for every stored event, in order."""
        if event.task is None or (event.type != _RUNNING and event.type not in _NOT_RUNNING):
            return
        known = self._known_of(event.task)
        if event.type == _RUNNING:
            known.started = event.data["attempt"]
            if known.started == 1 and event.id > self._after:
                known.text = ""  # No earlier connection can have had text of this task.
            return
        known.stopped_at = event.id
        if event.id <= self._after:
            return
        draft = self.feed.drafts.get(event.task)
        if draft is not None and draft.attempt == known.started:
            yield from self._notes(event.task, draft)
        if stored is not None:
            yield from self._change(event.task, stored)
            if event.type == "task.succeeded":
                known.text = None  # The text of a finished task is not worth its memory.

    def is_behind(self, last_event: int) -> bool:
        """Whether a draft is newer than the stored events that the reader has had."""
        return any(self._is_ahead(task_id, draft, last_event) for task_id, draft in self.feed.drafts.items())

    def news(self, last_event: int) -> Iterator[LiveEvent]:
        for task_id, draft in self.feed.drafts.items():
            known = self._known_of(task_id)
            if not _is_still_running(draft, known) or self._is_ahead(task_id, draft, last_event):
                continue
            if draft.text or known.text:
                yield from self._change(task_id, Text(draft.attempt, draft.text, draft.is_result))
            yield from self._notes(task_id, draft)

    def _known_of(self, task_id: str) -> _Known:
        if task_id not in self._known:
            self._known[task_id] = _Known(text=None if self._after else "")
        return self._known[task_id]

    def _is_ahead(self, task_id: str, draft: Draft, last_event: int) -> bool:
        return draft.as_of > last_event and draft.attempt > self._known_of(task_id).started

    def _change(self, task_id: str, new: Text) -> Iterator[LiveEvent]:
        known = self._known_of(task_id)
        if known.text is None or not new.text.startswith(known.text):
            known.text = ""
            yield _event("output.reset", task_id, attempt=known.attempt or new.attempt)
        more = new.text[len(known.text) :]
        if more:
            known.text = new.text
            known.attempt = new.attempt
            yield _event("output.delta", task_id, attempt=new.attempt, text=more, is_result=new.is_result)

    def _notes(self, task_id: str, draft: Draft) -> Iterator[LiveEvent]:
        known = self._known_of(task_id)
        for note in draft.notes:
            if (draft.attempt, note.number) > known.last_note:
                known.last_note = (draft.attempt, note.number)
                yield _event("task.progress", task_id, attempt=draft.attempt, **note.model_dump(exclude={"number"}))


def _is_still_running(draft: Draft, known: _Known) -> bool:
    return draft.was_running and known.stopped_at <= draft.as_of


def _event(kind: Any, task_id: str, **data: Any) -> LiveEvent:
    return LiveEvent(type=kind, at=datetime.now(UTC), task=task_id, data=data)
