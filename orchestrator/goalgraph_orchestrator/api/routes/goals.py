"""Submitting, reading, cancelling and retrying goals."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request

from goalgraph_orchestrator.api import views
from goalgraph_orchestrator.api.access import Reader, Serving, Submitter
from goalgraph_orchestrator.api.admission import admit, parse_submission
from goalgraph_orchestrator.api.bodies import documented, parse_json, read_bytes
from goalgraph_orchestrator.api.lookup import GoalId, show_goal
from goalgraph_orchestrator.api.paging import IdCursor, Limit, NumberCursor, page
from goalgraph_orchestrator.coordinator.transitions import retrying
from goalgraph_orchestrator.coordinator.transitions.creating import NewGoal
from goalgraph_orchestrator.store import reading
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.submission import Label, Submission
from goalgraph_shared.contracts.views import (
    GoalState,
    GoalSummary,
    GoalView,
    Page,
    RevisionView,
    TaskDetail,
    TaskState,
    TaskView,
)

router = APIRouter(prefix="/v1/goals", tags=["goals"])

_MAX_WAIT_SECONDS = 300
_BYTES_A_FILE = 400


@router.post("", status_code=201, openapi_extra=documented(Submission, required=True))
async def submit_goal(
    request: Request, caller: Submitter, service: Serving, idempotency_key: Annotated[Label | None, Header()] = None
) -> GoalView:
    """The same `Idempotency-Key` with the same submission gives the same goal."""
    limits = service.settings.limits

    def check(content: bytes) -> NewGoal:
        submission = parse_submission(parse_json(content, limits.nesting + 1), limits)
        return admit(service, caller, submission, idempotency_key or None)

    async with request.app.state.intake.room_for_goal(caller.tenant, idempotency_key):
        content = await read_bytes(request, limits.plan_bytes + limits.goal_bytes + limits.files * _BYTES_A_FILE)
        goal_id = await service.commits.run(await asyncio.to_thread(check, content))
    return await show_goal(service, caller, goal_id)


@router.get("")
async def list_goals(
    caller: Reader,
    service: Serving,
    state: Annotated[list[GoalState], Query(default_factory=list)],
    label: Annotated[list[Label], Query(default_factory=list, max_length=32, description="NAME=VALUE")],
    cursor: IdCursor = None,
    limit: Limit = 50,
) -> Page[GoalSummary]:
    """Newest first."""
    labels = {name: value for name, _, value in (each.partition("=") for each in label)}
    found = await service.read(
        lambda connection: reading.goal_page(connection, caller.tenant, state, labels, cursor, limit + 1)
    )
    return page(found, limit, lambda each: views.goal_summary(*each), lambda each: each[0].id)


@router.get("/{id}")
async def get_goal(
    caller: Reader, service: Serving, goal_id: GoalId, wait: Annotated[float, Query(ge=0)] = 0
) -> GoalView:
    """With `wait`, returns early when the goal ends or waits for a person, and after 300 seconds at most."""
    deadline = time.monotonic() + min(wait, _MAX_WAIT_SECONDS)
    with service.watchers.watch(goal_id, every_change=False) as changed:
        while True:
            changed.clear()
            goal = await show_goal(service, caller, goal_id)
            remaining = deadline - time.monotonic()
            if goal.state not in ("planning", "running") or remaining <= 0 or service.watchers.is_closing:
                return goal
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), remaining)


@router.get("/{id}/tasks")
async def list_tasks(
    caller: Reader,
    service: Serving,
    goal_id: GoalId,
    state: Annotated[list[TaskState], Query(default_factory=list)],
    cursor: NumberCursor = None,
    limit: Limit = 500,
    outputs: Annotated[bool, Query(description="False leaves out the outputs, which can be large")] = True,
) -> Page[TaskView]:
    def query(connection: Connection) -> Page[TaskView]:
        reading.goal(connection, caller.tenant, goal_id)
        found = reading.task_page(connection, goal_id, state, int(cursor or 0), limit + 1)
        found = found if outputs else [replace(task, output=None) for task in found]
        return page(found, limit, partial(views.task_view, service.blobs.of(caller.tenant)), lambda task: task.position)

    return await service.read(query)


@router.get("/{id}/tasks/{task}")
async def get_task(caller: Reader, service: Serving, goal_id: GoalId, task: Annotated[str, Path()]) -> TaskDetail:
    """With its permissions, attempts and journal."""
    return await service.read(
        lambda connection: views.task_detail(
            service, connection, reading.goal(connection, caller.tenant, goal_id), task
        )
    )


@router.get("/{id}/revisions")
async def list_revisions(
    caller: Reader, service: Serving, goal_id: GoalId, cursor: NumberCursor = None, limit: Limit = 50
) -> Page[RevisionView]:
    def query(connection: Connection) -> list[RevisionView]:
        reading.goal(connection, caller.tenant, goal_id)
        return reading.revisions(connection, goal_id, int(cursor or 0), limit + 1)

    return page(await service.read(query), limit, lambda each: each, lambda each: each.number)


@router.post("/{id}/cancel")
async def cancel_goal(caller: Submitter, service: Serving, goal_id: GoalId) -> GoalView:
    """A goal that has already ended stays as it is."""
    await service.commits.change(goal_id, partial(retrying.cancel, by=caller.name), caller.tenant)
    return await show_goal(service, caller, goal_id)
