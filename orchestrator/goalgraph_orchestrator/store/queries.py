"""Reads for the API and the metrics. They take no lock. Check a goal's tenant with `goal` before reading its parts."""

from collections.abc import Collection
from functools import partial

from sqlalchemy import bindparam, func, select, tuple_

from goalgraph_orchestrator.engine.records import (
    ROOT,
    AttemptRecord,
    EffectRecord,
    EventRecord,
    GoalRecord,
    RequestRecord,
    TaskRecord,
    goal_of,
)
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.store import codecs, wrecks
from goalgraph_orchestrator.store import commits as tables
from goalgraph_orchestrator.store.commits import briefs, goals, labels, requests
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.deliveries import deliveries
from goalgraph_orchestrator.store.statements import Statement, among, listed
from goalgraph_orchestrator.store.words import having, matching
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import RevisionView
from goalgraph_shared.contracts.work import Step

_GOAL = Statement(select(goals.c.body).where(goals.c.id == bindparam("goal"), goals.c.tenant == bindparam("tenant")))
_EFFECTS = Statement(select(tables.effects.c.body).where(tables.effects.c.goal_id == bindparam("goal")))
_TENANT = Statement(select(goals.c.tenant).join(tables.attempts).where(tables.attempts.c.token == bindparam("token")))
_IS_OPEN = goals.c.ended_at.is_(None)


def goal(connection: Connection, tenant: str, goal_id: str) -> GoalRecord:
    body = _GOAL.first(connection, goal=goal_id, tenant=tenant) if goal_id.isprintable() else None
    if body is None:
        raise NotFound("goal", goal_id)
    return codecs.GOAL.load(body)


def tenant_of(connection: Connection, goal_id: str) -> str | None:
    return connection.scalar(select(goals.c.tenant).where(goals.c.id == goal_id)) if goal_id.isprintable() else None


def tenant_of_attempt(connection: Connection, token: str) -> str:
    if (tenant := _TENANT.first(connection, token=token)) is None:
        raise NotFound("attempt", "with this token")
    return str(tenant)


def goal_page(
    connection: Connection,
    tenant: str,
    states: Collection[str],
    labelled: dict[str, str],
    before: str | None,
    limit: int,
    words: str = "",
    since: str | None = None,
    follows: str | None = None,
) -> list[tuple[GoalRecord, Brief]]:
    """Newest first: ids sort by time, so `before` and `since` are ids."""
    query = select(goals.c.id, goals.c.body, briefs.c.body).join(briefs).where(goals.c.tenant == tenant)
    query = query.where(*matching(connection, words))
    if follows is not None:
        query = query.where(briefs.c.follows == follows)
    if since:
        query = query.where(goals.c.id >= since)
    if states:
        query = query.where(goals.c.state.in_(states))
    if before is not None:
        query = query.where(goals.c.id < before)
    for name, value in labelled.items():
        query = query.where(having(connection, labels, (labels.c.name == name) & (labels.c.value == value)))
    rows = connection.execute(query.order_by(goals.c.id.desc()).limit(limit))
    return [
        (codecs.GOAL.load_or(record, partial(wrecks.stand_in, name, tenant)), codecs.BRIEF.load_or(brief, Brief))
        for name, record, brief in rows
    ]


def versions(connection: Connection, goal_ids: Collection[str]) -> dict[str, tuple[int, str]]:
    """With each goal's state."""
    rows = connection.execute(select(goals.c.id, goals.c.version, goals.c.state).where(goals.c.id.in_(goal_ids)))
    return {goal_id: (version, state) for goal_id, version, state in rows}


def task_page(
    connection: Connection, goal_id: str, states: Collection[str], after: int, limit: int
) -> list[TaskRecord]:
    table = tables.tasks
    query = select(table.c.body).where(table.c.goal_id == goal_id, table.c.position > after, table.c.id != ROOT)
    if states:
        query = query.where(table.c.state.in_(states))
    return tables.load_tasks(connection, goal_id, connection.scalars(query.order_by(table.c.position).limit(limit)))


def task(connection: Connection, goal_id: str, task_id: str) -> TaskRecord:
    query = select(tables.tasks.c.body).where(tables.tasks.c.goal_id == goal_id, tables.tasks.c.id == task_id)
    body = connection.scalar(query) if task_id.isprintable() else None
    if body is None:
        raise NotFound("task", task_id)
    return tables.load_tasks(connection, goal_id, [body])[0]


def tasks(connection: Connection, goal_id: str, task_ids: Collection[str]) -> list[TaskRecord]:
    query = select(tables.tasks.c.body).where(tables.tasks.c.goal_id == goal_id, tables.tasks.c.id.in_(task_ids))
    return list(map(codecs.TASK.load, connection.scalars(query))) if task_ids else []


def attempts(connection: Connection, goal_id: str, *task_ids: str) -> list[AttemptRecord]:
    table = tables.attempts
    query = select(table.c.body).where(table.c.goal_id == goal_id, among(table.c.task_id, "tasks"))
    bodies = connection.scalars(query, {"tasks": listed(task_ids)})
    return sorted(map(codecs.ATTEMPT.load, bodies), key=lambda attempt: attempt.number)


def steps(connection: Connection, goal_id: str, task_id: str) -> list[tuple[int, Step]]:
    """With their rounds."""
    table = tables.steps
    query = select(table.c.round, table.c.body).where(table.c.goal_id == goal_id, table.c.task_id == task_id)
    return [
        (number, codecs.STEP.load(body))
        for number, body in connection.execute(query.order_by(table.c.round, table.c.number))
    ]


def effects(connection: Connection, goal_id: str) -> list[EffectRecord]:
    bodies = _EFFECTS.column(connection, goal=goal_id)
    return sorted(map(codecs.EFFECT.load, bodies), key=lambda effect: (effect.created_at, effect.key))


def revisions(connection: Connection, goal_id: str, after: int, limit: int) -> list[RevisionView]:
    table = tables.revisions
    query = select(table.c.body).where(table.c.goal_id == goal_id, table.c.number > after)
    return list(map(codecs.REVISION.load, connection.scalars(query.order_by(table.c.number).limit(limit))))


def events(connection: Connection, goal_id: str, after: int, limit: int) -> list[EventRecord]:
    table = tables.events
    query = select(table.c.body).where(table.c.goal_id == goal_id, table.c.id > after)
    return list(map(codecs.EVENT.load, connection.scalars(query.order_by(table.c.id).limit(limit))))


def request_page(
    connection: Connection, tenant: str, goal_id: str | None, only_open: bool, after: str | None, limit: int
) -> list[RequestRecord]:
    table = tables.requests
    query = select(table.c.body).where(table.c.tenant == tenant, table.c.id > (after or ""))
    if goal_id is not None:
        query = query.where(table.c.goal_id == goal_id)
    if only_open:
        query = query.where(table.c.state == "open")
    return list(map(codecs.REQUEST.load, connection.scalars(query.order_by(table.c.id).limit(limit))))


def decision_page(
    connection: Connection, tenant: str, goal_id: str | None, before: str | None, limit: int
) -> list[RequestRecord]:
    """Requests that are closed, the latest to close first."""
    query = select(requests.c.body).where(requests.c.tenant == tenant, requests.c.decided_at.is_not(None))
    if goal_id is not None:
        query = query.where(requests.c.goal_id == goal_id)
    if before is not None:
        last = request(connection, tenant, before)
        query = query.where(tuple_(requests.c.decided_at, requests.c.id) < (last.decided_at or 0.0, last.id))
    query = query.order_by(requests.c.decided_at.desc(), requests.c.id.desc())
    return list(map(codecs.REQUEST.load, connection.scalars(query.limit(limit))))


def request(connection: Connection, tenant: str, request_id: str) -> RequestRecord:
    table = tables.requests
    query = select(table.c.body).where(
        table.c.id == request_id, table.c.goal_id == goal_of(request_id), table.c.tenant == tenant
    )
    body = connection.scalar(query) if request_id.isprintable() else None
    if body is None:
        raise NotFound("request", request_id)
    return codecs.REQUEST.load(body)


def open_goals(connection: Connection, tenant: str) -> int:
    return connection.execute(select(func.count()).where(_IS_OPEN, goals.c.tenant == tenant)).scalar_one()


def goals_by_state(connection: Connection) -> list[tuple[str, str, int]]:
    """The open ones, by tenant and state."""
    columns = (goals.c.tenant, goals.c.state)
    rows = connection.execute(select(*columns, func.count()).where(_IS_OPEN).group_by(*columns))
    return [(tenant, state, count) for tenant, state, count in rows]


def open_requests(connection: Connection) -> dict[str, int]:
    query = select(requests.c.tenant, func.count()).where(requests.c.state == "open").group_by(requests.c.tenant)
    return dict(connection.execute(query).all())


def unsent_deliveries(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(deliveries.c.webhook, func.count()).group_by(deliveries.c.webhook)).all())
