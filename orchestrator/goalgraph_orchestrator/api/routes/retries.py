"""Running part of an ended goal again."""

from functools import partial

from fastapi import APIRouter

from goalgraph_orchestrator.api.access import Serving, Submitter
from goalgraph_orchestrator.api.lookup import GoalId, show_goal
from goalgraph_orchestrator.coordinator.transitions import retrying
from goalgraph_shared.contracts.views import GoalView

router = APIRouter(prefix="/v1/goals", tags=["goals"])


@router.post("/{id}/retry")
async def retry_goal(caller: Submitter, service: Serving, goal_id: GoalId) -> GoalView:
    """Run the failed tasks and their dependants, and nothing else."""
    await service.commits.change(goal_id, partial(retrying.retry, by=caller.name), caller.tenant)
    return await show_goal(service, caller, goal_id)
