"""The live events of one reader: whatever takes it from the text that it has to the text that stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

from goalgraph_orchestrator.coordinator.feeds import Draft, Feed, result_task
from goalgraph_orchestrator.engine.records import EventRecord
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
    """By event: an agent task's text once it has happened. SQL has the last word, whatever Redis has lost."""
    events = [each for each in events if each.type in _NOT_RUNNING]
    found = queries.tasks(connection, goal_id, {str(each.task) for each in events})
    tasks = {task.id: task for task in found if task.kind == "agent" and (task.attempts or task.output)}
    result, texts = result_task(connection, goal_id) if tasks else None, {}
    for event in events:
        if task := tasks.get(str(event.task)):
            has_output = event.type.removeprefix("task.") in _WITH_OUTPUT and task.state in _WITH_OUTPUT
            is_current = has_output and event.at >= (task.ready_at or 0)
            text = as_text(load_value(storage, task.output)) if is_current else ""
            texts[event.id] = Text(task.attempts, text, task.id == result)
    return texts


@dataclass(slots=True)
class _Told:
    """What the reader knows of one task."""

    text: str | None
    """None if it may hold anything."""
    attempt: int = 0
    """Whose text that is."""
    started: int = 0
    """The latest attempt that it saw start."""
    stopped_at: int = 0
    """The latest event after which the task was not running."""
    note: tuple[int, int] = (0, 0)
    """The attempt and the number of the latest."""


class LiveReader:
    def __init__(self, feed: Feed, after: int) -> None:
        """A reader that starts after an event may hold text from an earlier connection."""
        self.feed, self._after = feed, after
        self._told: dict[str, _Told] = {}
        self.first_needed = min([after, *(each.as_of for each in feed.drafts.values())])
        """The events after this one tell which drafts still stand."""

    def before(self, event: EventRecord, stored: Text | None) -> Iterator[LiveEvent]:
        """Call it for every stored event, in order."""
        if event.task is None or (event.type != _RUNNING and event.type not in _NOT_RUNNING):
            return
        told = self._of(event.task)
        if event.type == _RUNNING:
            told.started = event.data["attempt"]
            told.text = "" if told.started == 1 and event.id > self._after else told.text
            return
        told.stopped_at = event.id
        if event.id <= self._after:
            return
        draft = self.feed.drafts.get(event.task)
        if draft is not None and draft.attempt == told.started:
            yield from self._notes(event.task, draft)
        if stored is not None:
            yield from self._change(event.task, stored)
            told.text = None if event.type == "task.succeeded" else told.text

    def is_behind(self, last_event: int) -> bool:
        """Whether a draft is newer than the stored events that the reader has had."""
        return any(self._is_ahead(task_id, draft, last_event) for task_id, draft in self.feed.drafts.items())

    def news(self, last_event: int) -> Iterator[LiveEvent]:
        for task_id, draft in self.feed.drafts.items():
            if _stands(draft, self._of(task_id)) and not self._is_ahead(task_id, draft, last_event):
                if draft.text or self._of(task_id).text:
                    yield from self._change(task_id, Text(draft.attempt, draft.text, draft.is_result))
                yield from self._notes(task_id, draft)

    def _of(self, task_id: str) -> _Told:
        return self._told.get(task_id) or self._told.setdefault(task_id, _Told(None if self._after else ""))

    def _is_ahead(self, task_id: str, draft: Draft, last_event: int) -> bool:
        return draft.as_of > last_event and draft.attempt > self._of(task_id).started

    def _change(self, task_id: str, new: Text) -> Iterator[LiveEvent]:
        told = self._of(task_id)
        if told.text is None or not new.text.startswith(told.text):
            told.text = ""
            yield _event("output.reset", task_id, attempt=told.attempt or new.attempt)
        if more := new.text[len(told.text) :]:
            told.text, told.attempt = new.text, new.attempt
            yield _event("output.delta", task_id, attempt=new.attempt, text=more, is_result=new.is_result)

    def _notes(self, task_id: str, draft: Draft) -> Iterator[LiveEvent]:
        told = self._of(task_id)
        for note in draft.notes:
            if (draft.attempt, note.number) > told.note:
                told.note = draft.attempt, note.number
                yield _event("task.progress", task_id, attempt=draft.attempt, **note.model_dump(exclude={"number"}))


def _stands(draft: Draft, told: _Told) -> bool:
    return draft.was_running and told.stopped_at <= draft.as_of


def _event(kind: Any, task_id: str, **data: Any) -> LiveEvent:
    return LiveEvent(type=kind, at=datetime.now(UTC), task=task_id, data=data)
