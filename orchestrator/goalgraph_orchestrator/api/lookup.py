"""Finding the goal that a route names."""

from typing import Annotated

from fastapi import Depends, Path

from goalgraph_orchestrator.api import views
from goalgraph_orchestrator.api.access import Caller
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import reading
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.text import printable


async def _path_id(id: Annotated[str, Path()]) -> str:
    # PostgreSQL refuses NUL. Spelled out, it is just an id that does not exist.
    return printable(id)


GoalId = Annotated[str, Depends(_path_id)]
RequestId = GoalId


async def show_goal(service: Service, caller: Caller, goal_id: str) -> GoalView:
    return await service.read(
        lambda connection: views.goal_view(service, connection, reading.goal(connection, caller.tenant, goal_id))
    )
