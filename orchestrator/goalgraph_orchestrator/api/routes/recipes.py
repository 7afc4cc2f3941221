"""Plans kept under a name."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Path, Request

from goalgraph_orchestrator.api.access import Caller, Reader, Serving, Submitter, Worker
from goalgraph_orchestrator.api.bodies import documented, parse_json, read_bytes
from goalgraph_orchestrator.api.refreshing import plan_of
from goalgraph_orchestrator.api.views import moment
from goalgraph_orchestrator.coordinator.storage import load_value
from goalgraph_orchestrator.coordinator.transitions.authority import goal_catalogue
from goalgraph_orchestrator.coordinator.transitions.revisions import planned_of
from goalgraph_orchestrator.errors import Conflict, NotFound
from goalgraph_orchestrator.provenance.record import load_graph
from goalgraph_orchestrator.recipes.library import recipes_of, shipped
from goalgraph_orchestrator.records import goal_of
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import recipes
from goalgraph_shared.contracts.library import RecipeSource, RecipeView
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.submission import Brief, Label
from goalgraph_shared.contracts.views import Page
from goalgraph_shared.plans.plan_file import require_task_limit
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten

router = APIRouter(tags=["recipes"])

Name = Annotated[str, Path(pattern=r"^\w[\w.-]*$", max_length=100)]


@router.get("/v1/recipes")
async def list_recipes(caller: Reader, service: Serving) -> Page[RecipeView]:
    """The tenant's own and those that ship, by name."""
    return Page(items=list((await service.read(lambda connection: recipes_of(connection, caller.tenant))).values()))


@router.get("/v1/recipes/{name}")
async def get_recipe(caller: Reader, service: Serving, name: Name) -> RecipeView:
    own = await service.read(lambda connection: recipes.saved(connection, caller.tenant, name))
    if (recipe := own.get(name) or shipped().get(name)) is None:
        raise NotFound("recipe", name)
    return recipe


@router.put("/v1/recipes/{name}", openapi_extra=documented(RecipeSource, required=True))
async def save_recipe(request: Request, caller: Submitter, service: Serving, name: Name) -> RecipeView:
    """Keep a plan, or that of a goal that succeeded, in place of any recipe of this name."""
    settings = service.settings
    content = await read_bytes(request, settings.limits.plan_bytes)

    def save() -> RecipeView:
        data = parse_json(content, settings.limits.nesting + 1)
        require_task_limit(data.get("plan") if isinstance(data, dict) else None, settings.limits)
        source = RecipeSource.parse(data)
        plan = source.plan or _plan_of_goal(service, caller, str(source.goal))
        try:
            validate_plan(plan, goal_catalogue(service.coordinator.catalogue, settings, caller.tenant, Brief()))
        except InvalidInput as error:
            raise error.under("plan") from None
        plan.description = source.description or plan.description
        recipe = RecipeView(
            name=name,
            description=plan.description or "",
            plan=plan.to_data(),
            saved_by=caller.name,
            saved_at=moment(service.database.now()),
        )
        recipes.save(service.database, caller.tenant, recipe)
        return recipe

    return await asyncio.to_thread(save)


@router.delete("/v1/recipes/{name}", status_code=204)
async def delete_recipe(caller: Submitter, service: Serving, name: Name) -> None:
    if not await asyncio.to_thread(recipes.remove, service.database, caller.tenant, name):
        if name in shipped():
            raise Conflict(f"{name} ships with goalgraph; to replace it, save a recipe of that name")
        raise NotFound("recipe", name)


@router.get("/worker/recipes", include_in_schema=False)
async def recipes_for_planner(
    request: Request, _: Worker, service: Serving, token: Annotated[Label, Header(alias="Attempt-Token")]
) -> list[RecipeView]:
    grant = await request.app.state.grants.get(token)
    if not grant.is_live or grant.assignment.kind != "plan":
        raise NotFound("attempt", "of a planner with this token")
    tenant = await service.commits.change(goal_of(token), lambda graph: graph.goal.tenant)
    found = await service.read(lambda connection: recipes_of(connection, tenant))
    return sorted(found.values(), key=lambda recipe: recipe.saved_by is None)


def _plan_of_goal(service: Service, caller: Caller, goal_id: str) -> Plan:
    storage = service.blobs.of(caller.tenant)
    with service.database.read() as connection:
        graph = load_graph(connection, caller.tenant, goal_id, service.coordinator.world())
        plan = plan_of(connection, graph)
    if graph.goal.state != "succeeded" or plan is None:
        raise Conflict(f"the goal is {graph.goal.state}; only the plan of one that succeeded can be saved")
    for name, value in planned_of(graph.root).variables.items():
        plan.inputs.setdefault(name, {"default": load_value(storage, value)})
    plan.description = plan.description or (graph.brief.goal and shorten(graph.brief.goal, 2_000))
    return plan
