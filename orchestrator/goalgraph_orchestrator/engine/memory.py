"""Notes are held with their task, and enter the tenant's memory in the commit in which it succeeds."""

from datetime import UTC, datetime
from typing import NamedTuple

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import tools_of
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.errors import NotFound
from goalgraph_shared.contracts.library import Note, NoteCall
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.problems import InvalidInput

MAX_NOTES_A_TASK = 100


class Reach(NamedTuple):
    tenant: str
    prefixes: list[str]
    own: Note | None
    """What the task itself has written under the key."""


def use_memory(graph: Graph, token: str, call: NoteCall) -> Reach:
    """Check the call against the task's role and, if it is a write, hold the note."""
    attempt = graph.attempts.get(token)
    if attempt is None or attempt.outcome is not None:
        raise NotFound("attempt", "with this token")
    task = graph.tasks[attempt.task]
    role = graph.world.catalogue.roles.get(task.spec.role) or Role()
    if call.tool not in tools_of(graph.tasks, task, role):
        raise InvalidInput(f"the task may not call {call.tool}")
    if not role.memory:
        raise InvalidInput(f"the role {task.spec.role} holds no keys; list their prefixes as its `memory`")
    if call.tool != "search_notes" and not (call.key and call.key.startswith(tuple(role.memory))):
        raise InvalidInput(f"the key must begin with {' or '.join(map(repr, role.memory))}")
    held = _held(task)
    if call.tool == "write_note":
        assert call.key is not None
        if call.key not in held and len(held) >= MAX_NOTES_A_TASK:
            raise InvalidInput(f"a task writes at most {MAX_NOTES_A_TASK} notes; put more into each")
        now = datetime.fromtimestamp(graph.now, UTC)
        note = Note(key=call.key, text=call.text, goal=graph.goal.id, task=task.id, written_at=now)
        task.notes = {task.round: held | {call.key: note}}
        graph.save(task)
    return Reach(graph.goal.tenant, role.memory, _held(task).get(call.key or ""))


def keep_notes(graph: Graph, task: TaskRecord) -> None:
    if task.notes:
        graph.outbox.rows.notes += _held(task).values()
        task.notes = {}


def _held(task: TaskRecord) -> dict[str, Note]:
    return task.notes.get(task.round, {})
