"""Running part of a goal again."""

from functools import partial

from fastapi import APIRouter, Request

from goalgraph_orchestrator.api.access import Serving, Submitter
from goalgraph_orchestrator.api.bodies import documented, read_body
from goalgraph_orchestrator.api.lookup import GoalId, show_goal
from goalgraph_orchestrator.coordinator.storage import store_value
from goalgraph_orchestrator.coordinator.transitions.retrying import retry
from goalgraph_orchestrator.coordinator.transitions.rolling_back import roll_back
from goalgraph_orchestrator.store import reading
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.provenance import RetryOptions
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput

router = APIRouter(prefix="/v1/goals", tags=["goals"])


@router.post("/{id}/retry", openapi_extra=documented(RetryOptions))
async def retry_goal(request: Request, caller: Submitter, service: Serving, goal_id: GoalId) -> GoalView:
    """Run the failed tasks and their dependants or, with `from_task`, roll back to before that task.

    Irreversible calls of the work that is taken back stay in `effects`, marked `abandoned`.
    """
    limits = service.settings.limits
    options = await read_body(request, RetryOptions, limits.output_bytes)

    def checked_output(connection: Connection) -> Value:
        reading.goal(connection, caller.tenant, goal_id)
        schema = reading.task(connection, goal_id, str(options.from_task)).spec.output_schema
        if schema is not None and (problems := mismatches(options.output, schema, ("output",))):
            raise InvalidInput(problems)
        return store_value(service.blobs.of(caller.tenant), options.output, limits)

    transition = partial(retry, by=caller.name)
    if options.from_task is not None:
        output = await service.read(checked_output) if options.has_output else None
        transition = partial(roll_back, name=options.from_task, by=caller.name, note=options.note, output=output)
    await service.commits.change(goal_id, transition, caller.tenant)
    return await show_goal(service, caller, goal_id)
