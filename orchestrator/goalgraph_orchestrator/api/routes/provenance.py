"""Explaining, refreshing, replaying and exporting a goal."""

import asyncio
import tempfile
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from goalgraph_orchestrator import thread_pools
from goalgraph_orchestrator.api.access import Caller, Reader, Serving, Submitter
from goalgraph_orchestrator.api.bodies import documented, is_large, parse_json, read_body, read_bytes
from goalgraph_orchestrator.api.parameters import GoalId, show_goal
from goalgraph_orchestrator.engine.goals import NewGoal
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.errors import Conflict, NotFound
from goalgraph_orchestrator.goals.admission import BYTES_A_FILE
from goalgraph_orchestrator.goals.refresh import admit_refresh, start_refresh
from goalgraph_orchestrator.goals.replay import admit_replay
from goalgraph_orchestrator.provenance.archive import write_archive
from goalgraph_orchestrator.provenance.comparison import Scratch, compare, forecast
from goalgraph_orchestrator.provenance.earlier import Earlier
from goalgraph_orchestrator.provenance.explanation import explain
from goalgraph_orchestrator.provenance.record import load_graph, plan_of
from goalgraph_orchestrator.provenance.recording import journals
from goalgraph_orchestrator.provenance.runs import call_views, run_view
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.provenance import (
    CallView,
    Comparison,
    Explanation,
    Forecast,
    RefreshOptions,
    ReplayOptions,
)
from goalgraph_shared.contracts.submission import Label
from goalgraph_shared.contracts.views import GoalView, Page

router = APIRouter(prefix="/v1/goals", tags=["goals"])

_ZIP = "application/zip"
_CHUNK_BYTES = 1 << 20


def graph_of(service: Service, connection: Connection, caller: Caller, goal_id: str) -> Graph:
    return load_graph(connection, caller.tenant, goal_id, service.coordinator.world())


@router.get("/{id}/why")
async def explain_goal(
    caller: Reader,
    service: Serving,
    goal_id: GoalId,
    task: str | None = None,
    file: str | None = None,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 1_000,
) -> Explanation:
    """What the result, or a `task`, rests on and what blocks it; or what rests on a `file`."""

    def query(connection: Connection) -> Explanation:
        graph = graph_of(service, connection, caller, goal_id)
        return explain(service, connection, graph, task, file, limit)

    return await service.read(query)


@router.post(
    "/{id}/refresh", status_code=201, openapi_extra=documented(RefreshOptions), responses={200: {"model": Forecast}}
)
async def refresh_goal(
    request: Request,
    response: Response,
    caller: Submitter,
    service: Serving,
    goal_id: GoalId,
    idempotency_key: Annotated[Label | None, Header()] = None,
) -> GoalView | Forecast:
    """A new goal that runs only the tasks whose inputs changed. With `dry_run`, what it would run."""
    limits = service.settings.limits

    def check(content: bytes) -> NewGoal | Forecast:
        options = RefreshOptions.parse(parse_json(content, limits.nesting + 1))
        with service.database.read() as connection:
            earlier = graph_of(service, connection, caller, goal_id)
            plan = plan_of(connection, earlier)
        new = admit_refresh(service, caller, earlier, plan, options, idempotency_key or None)
        if not options.dry_run:
            return new
        scratch = Scratch(service.blobs.of(caller.tenant))
        return forecast(new, Earlier(earlier, service.database, scratch), scratch, earlier.world)

    async with service.intake.room_for_goal(caller.tenant, idempotency_key, is_large=is_large(request)):
        content = await read_bytes(request, limits.plan_bytes + limits.files * BYTES_A_FILE)
        outcome = await asyncio.to_thread(check, content)
        if isinstance(outcome, Forecast):
            response.status_code = 200
            return outcome
        new_id = await start_refresh(service.commits, outcome)
    return await show_goal(service, caller, new_id)


@router.post("/{id}/replay", status_code=201, openapi_extra=documented(ReplayOptions))
async def replay_goal(
    request: Request,
    caller: Submitter,
    service: Serving,
    goal_id: GoalId,
    idempotency_key: Annotated[Label | None, Header()] = None,
) -> GoalView:
    """A new goal with this one's words, inputs and files. Its calls are answered from this one's, or not made."""
    key = idempotency_key or None
    options = await read_body(request, ReplayOptions)
    async with service.intake.room_for_goal(caller.tenant, key):
        world = service.coordinator.world()
        new = await asyncio.to_thread(admit_replay, service, world, caller, goal_id, options, key)
        new_id = await service.commits.run(new)
    return await show_goal(service, caller, new_id)


@router.get("/{id}/calls")
async def list_calls(caller: Reader, service: Serving, goal_id: GoalId) -> Page[CallView]:
    """The goal's calls of tools that are not pure, with their outcomes, on one page."""

    def query(connection: Connection) -> Page[CallView]:
        graph = graph_of(service, connection, caller, goal_id)
        return Page(items=call_views(graph, journals(connection, graph)))

    return await service.read(query)


@router.get("/{id}/comparison")
async def compare_goal(caller: Reader, service: Serving, goal_id: GoalId) -> Comparison:
    """How a refresh or a replay differs from the earlier goal, which tasks ran and why, and what it saved."""
    storage = service.blobs.of(caller.tenant)

    def query(connection: Connection) -> Comparison:
        graph = graph_of(service, connection, caller, goal_id)
        source = graph.goal.refresh or graph.goal.replay
        if source is None or source.earlier is None:
            raise Conflict("this goal was not made by a refresh or a replay, so there is none to compare it with")
        try:
            earlier = queries.goal(connection, caller.tenant, source.earlier)
        except NotFound:
            earlier = None
        comparison = compare(storage, graph, source.earlier, earlier)
        if graph.goal.replay is None:
            return comparison
        if earlier is not None:
            comparison.runs.append(run_view(storage, connection, graph_of(service, connection, caller, earlier.id)))
        comparison.runs.append(run_view(storage, connection, graph))
        return comparison

    return await service.read(query)


@router.get("/{id}/export", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
async def export_goal(caller: Reader, service: Serving, goal_id: GoalId) -> Response:
    """The goal's whole record, as a ZIP archive."""
    thread_pools.choose(caller.tenant, "bulk")
    file = tempfile.TemporaryFile()  # noqa: SIM115 - `_chunks` closes it.

    def write(connection: Connection) -> None:
        graph = graph_of(service, connection, caller, goal_id)
        write_archive(service, connection, graph, file)

    try:
        await service.read(write)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Disposition": f'attachment; filename="{goal_id}.zip"', "Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), media_type=_ZIP, headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
