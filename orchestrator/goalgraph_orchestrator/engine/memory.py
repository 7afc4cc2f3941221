"""Notes are held with their task, and enter the tenant's memory in the commit in which the task succeeds."""

from datetime import UTC, datetime
from typing import NamedTuple

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import tools_of
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.errors import NotFound
from goalgraph_shared.contracts.library import Note, NoteCall
from goalgraph_shared.problems import InvalidInput

MAX_NOTES_A_TASK = 100


class Reach(NamedTuple):
    """The part of the memory that a task may look at."""

    tenant: str
    prefixes: list[str]
    own: Note | None
    """What the task itself has written under the key."""


def use_memory(graph: Graph, token: str, call: NoteCall) -> Reach:
    """Checks the call against the task's role and, if it is a write, holds the note."""
    attempt = graph.attempts.get(token)
    if attempt is None or attempt.outcome is not None:
        raise NotFound("attempt", "with this token")
    task = graph.tasks[attempt.task]
    _require_allowed(graph, task, call)
    key = call.key or ""
    if call.tool == "write_note":
        _hold_note(graph, task, key, call.text)
    return Reach(graph.goal.tenant, graph.role_of(task).memory, task.work.notes.get(key))


def _require_allowed(graph: Graph, task: TaskRecord, call: NoteCall) -> None:
    role = graph.role_of(task)
    if call.tool not in tools_of(graph.tasks, task, role):
        raise InvalidInput(f"the task may not call {call.tool}")
    if not role.memory:
        raise InvalidInput(f"the role {task.spec.role} holds no keys; list their prefixes as its `memory`")
    if call.tool == "search_notes":
        return
    if not call.key or not call.key.startswith(tuple(role.memory)):
        raise InvalidInput(f"the key must begin with {' or '.join(map(repr, role.memory))}")


def _hold_note(graph: Graph, task: TaskRecord, key: str, text: str) -> None:
    notes = task.work.notes
    if key not in notes and len(notes) >= MAX_NOTES_A_TASK:
        raise InvalidInput(f"a task writes at most {MAX_NOTES_A_TASK} notes; put more into each")
    now = datetime.fromtimestamp(graph.now, UTC)
    notes[key] = Note(key=key, text=text, goal=graph.goal.id, task=task.id, written_at=now)
    graph.save(task)


def keep_notes(graph: Graph, task: TaskRecord) -> None:
    if graph.goal.replay is None:
        graph.outbox.rows.notes += task.work.notes.values()
    task.work.notes = {}
