"""The coordinator's statements: lock goals, catch up with them, and store what changed. Each is built once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, literal_column, select, union_all

from goalgraph_orchestrator.engine.records import GoalRecord, Rows, TaskRecord
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store import tables as tables
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.notes import note_row, notes
from goalgraph_orchestrator.store.statements import Put, Statement, among, listed, put_all
from goalgraph_orchestrator.store.tables import table_of
from goalgraph_orchestrator.store.words import words, words_of
from goalgraph_shared.contracts.plan import TaskSpec
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.work import Step

goals, briefs, labels = table_of(tables.GoalRow), table_of(tables.BriefRow), table_of(tables.LabelRow)
tasks, attempts, steps = table_of(tables.TaskRow), table_of(tables.AttemptRow), table_of(tables.StepRow)
effects, requests, events = table_of(tables.EffectRow), table_of(tables.RequestRow), table_of(tables.EventRow)
revisions, backlog = table_of(tables.RevisionRow), table_of(tables.BacklogRow)
signals, specs = table_of(tables.SignalRow), table_of(tables.SpecRow)
Writes = dict[Put, list[dict[str, Any]]]


_VERSIONED = (tasks, attempts, effects, requests, signals)
_NEWER = Statement(
    union_all(
        *(
            select(literal_column(f"'{table.name}'"), table.c.body).where(
                table.c.goal_id == bindparam("goal"), table.c.version > bindparam("version")
            )
            for table in _VERSIONED
        )
    )
)
# Without this lock, two parents that finish together would each see the other unfinished.
_LOCK = Statement(
    select(goals.c.id, goals.c.version, goals.c.tenant, goals.c.ended_at)
    .where(among(goals.c.id, "ids"))
    .order_by(goals.c.id)
    .with_for_update(key_share=True)
)
_GOAL = Statement(select(goals.c.body).where(goals.c.id == bindparam("goal")))
_BRIEF = Statement(select(briefs.c.body).where(briefs.c.goal_id == bindparam("goal")))
_BY_KEY = Statement(
    select(goals.c.body).where(goals.c.tenant == bindparam("tenant"), goals.c.idempotency_key == bindparam("key"))
)
_JOURNAL = Statement(
    select(steps.c.body).where(
        steps.c.goal_id == bindparam("goal"), steps.c.task_id == bindparam("task"), steps.c.round == bindparam("round")
    )
)
_SPEC = Statement(select(specs.c.body).where(specs.c.goal_id == bindparam("goal"), specs.c.key == bindparam("key")))
_CLEAR_BACKLOG = Statement(delete(backlog).where(among(backlog.c.goal_id, "ids")))


@dataclass(frozen=True)
class Commit:
    goal: GoalRecord
    rows: Rows
    brief: Brief | None = None
    """Only for a new goal."""


class Locked(NamedTuple):
    version: int
    tenant: str
    ended_at: float | None


def lock_goals(connection: Connection, ids: Collection[str]) -> dict[str, Locked]:
    """Each goal that exists."""
    return {name: Locked(*row) for name, *row in _LOCK.rows(connection, ids=listed(ids))} if ids else {}


def _body(statement: Statement, connection: Connection, goal_id: str, **values: str) -> str:
    """A read that takes no lock may find that the goal has just been deleted."""
    body: str | None = statement.first(connection, goal=goal_id, **values)
    if body is None:
        raise NotFound("goal", goal_id)
    return body


def load_goal(connection: Connection, goal_id: str) -> GoalRecord:
    return codecs.GOAL.load(_body(_GOAL, connection, goal_id))


def load_brief(connection: Connection, goal_id: str) -> Brief:
    return codecs.BRIEF.load(_body(_BRIEF, connection, goal_id))


def load_tasks(connection: Connection, goal_id: str, bodies: Iterable[str]) -> list[TaskRecord]:
    loaded = list(map(codecs.TASK.load, bodies))
    keys = {task.spec_key for task in loaded if task.spec_key}
    shared = {key: codecs.SPEC.load(_body(_SPEC, connection, goal_id, key=key)) for key in keys}
    for task in loaded if shared else ():
        task.spec = shared.get(task.spec_key or "", task.spec)
    return loaded


def load_since(connection: Connection, goal_id: str, version: int) -> Rows:
    found: defaultdict[str, list[str]] = defaultdict(list)
    for name, body in _NEWER.rows(connection, goal=goal_id, version=version):
        found[name].append(body)
    loaded_tasks = sorted(load_tasks(connection, goal_id, found["tasks"]), key=lambda task: task.position)
    return Rows(
        tasks={each.id: each for each in loaded_tasks},
        attempts={each.token: each for each in map(codecs.ATTEMPT.load, found["attempts"])},
        effects={each.key: each for each in map(codecs.EFFECT.load, found["effects"])},
        requests={each.id: each for each in map(codecs.REQUEST.load, found["requests"])},
        signals={each.number: each for each in map(codecs.SIGNAL.load, found["signals"])},
    )


def goal_with_key(connection: Connection, tenant: str, key: str) -> GoalRecord | None:
    body = _BY_KEY.first(connection, tenant=tenant, key=key)
    return codecs.GOAL.load(body) if body else None


def load_journal(connection: Connection, goal_id: str, task_id: str, round_number: int) -> list[Step]:
    bodies = _JOURNAL.column(connection, goal=goal_id, task=task_id, round=round_number)
    return [codecs.STEP.load(body) for body in bodies]


_SHARED_SPEC = TaskSpec(id="shared", role="shared", tool="shared")
_NEW_GOALS = Put(goals)
_GOALS = Put(goals, ("state", "wake_at", "ended_at", "version", "body", "awaits", "concurrency_key", "is_queued"))
_BRIEFS, _LABELS, _WORDS, _REVISIONS, _EVENTS = Put(briefs), Put(labels), Put(words), Put(revisions), Put(events)
_TASKS = Put(tasks, ("position", "state", "version", "body"))
_ATTEMPTS = Put(attempts, ("claimed_at", "ended_at", "version", "body"))
_EFFECTS = Put(effects, ("version", "body"))
_REQUESTS = Put(requests, ("state", "version", "body", "decided_at"))
_SIGNALS = Put(signals, ("version", "body"))
_STEPS, _SPECS = Put(steps, ()), Put(specs, ())
_NOTES = Put(notes, ("words", "body"))
_BACKLOG = Put(backlog, ("ready", "suspect", "running", "served_at", "ready_since", "home"))


def as_rows(commits: Sequence[Commit], replica: str | None = None) -> Writes:
    """Apart from `store`, because it takes the longer, and needs no lock."""
    rows: Writes = {_NEW_GOALS: []}
    for commit in commits:
        for put, row in _rows(commit, replica):
            rows.setdefault(put, []).append(row)
    # One statement cannot change a row twice, so of two notes with one key only the later is sent.
    if noted := {(each.goal.tenant, note.key): note for each in commits for note in each.rows.notes}:
        rows[_NOTES] = [note_row(tenant, noted[tenant, key]) for tenant, key in sorted(noted)]
    return rows


def store(connection: Connection, rows: Writes) -> None:
    put_all(connection, rows)
    if ended := [goal["id"] for goal in rows.get(_GOALS, ()) if goal["ended_at"] is not None]:
        _CLEAR_BACKLOG.rows(connection, ids=listed(ended))


def _rows(commit: Commit, replica: str | None) -> Iterator[tuple[Put, dict[str, Any]]]:
    goal, rows = commit.goal, commit.rows
    owner = {"goal_id": goal.id}
    versioned = {**owner, "version": goal.version}
    identity = {"id": goal.id, "tenant": goal.tenant, "idempotency_key": goal.idempotency_key}
    changing: dict[str, Any] = {
        "state": goal.state,
        "wake_at": goal.wake_at,
        "ended_at": goal.ended_at,
        "version": goal.version,
    }
    holds = {"awaits": goal.awaits, "concurrency_key": goal.concurrency_key, "is_queued": goal.is_queued or None}
    changing |= holds if goal.ended_at is None else dict.fromkeys(holds)
    yield _GOALS if commit.brief is None else _NEW_GOALS, {**identity, **changing, "body": codecs.GOAL.dump(goal)}
    if commit.brief is not None:
        yield _BRIEFS, {**owner, "follows": commit.brief.follows, "body": codecs.BRIEF.dump(commit.brief)}
        for word in words_of([*commit.brief.labels.values(), goal.title, commit.brief.goal]):
            yield _WORDS, {**owner, "word": word}
        for name, value in commit.brief.labels.items():
            yield _LABELS, {**owner, "name": name, "value": value}
    for task in rows.tasks.values():
        columns = {"id": task.id, "position": task.position, "state": task.state}
        own = task if task.spec_key is None else replace(task, spec=_SHARED_SPEC)
        yield _TASKS, {**versioned, **columns, "body": codecs.TASK.dump(own)}
    for key, spec in rows.specs.items():
        yield _SPECS, {**owner, "key": key, "body": codecs.SPEC.dump(spec)}
    for attempt in rows.attempts.values():
        columns = {"token": attempt.token, "task_id": attempt.task, "ticket": attempt.ticket, "worker": attempt.worker}
        lease = {"is_suspect": attempt.is_suspect, "claimed_at": attempt.claimed_at, "ended_at": attempt.ended_at}
        yield _ATTEMPTS, {**versioned, **columns, **lease, "body": codecs.ATTEMPT.dump(attempt)}
    for effect in rows.effects.values():
        yield _EFFECTS, {**versioned, "key": effect.key, "body": codecs.EFFECT.dump(effect)}
    for request in rows.requests.values():
        decided_at = None if request.is_copy else request.decided_at
        columns = {"id": request.id, "tenant": goal.tenant, "state": request.state, "decided_at": decided_at}
        yield _REQUESTS, {**versioned, **columns, "body": codecs.REQUEST.dump(request)}
    for signal in rows.signals.values():
        yield _SIGNALS, {**versioned, "number": signal.number, "body": codecs.SIGNAL.dump(signal)}
    for task_id, round_number, step in rows.steps:
        columns = {"task_id": task_id, "round": round_number, "number": step.index}
        yield _STEPS, {**owner, **columns, "body": codecs.STEP.dump(step)}
    for revision in rows.revisions:
        yield _REVISIONS, {**owner, "number": revision.number, "body": codecs.REVISION.dump(revision)}
    for event in rows.events:
        yield _EVENTS, {**owner, "id": event.id, "body": codecs.EVENT.dump(event)}
    if goal.ended_at is None:
        for entry in rows.backlog:
            yield _BACKLOG, {**entry._asdict(), "home": replica}
