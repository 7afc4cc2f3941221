"""Plans kept under a name."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Request

from goalgraph_orchestrator.api.access import Reader, Serving, Submitter, Worker
from goalgraph_orchestrator.api.bodies import documented, parse_json, read_bytes
from goalgraph_orchestrator.api.parameters import Name
from goalgraph_orchestrator.errors import Conflict, NotFound
from goalgraph_orchestrator.goals.recipes import keep_recipe, recipes_of, shipped
from goalgraph_orchestrator.store import recipes
from goalgraph_shared.contracts.library import RecipeSource, RecipeView
from goalgraph_shared.contracts.submission import Label
from goalgraph_shared.contracts.views import Page
from goalgraph_shared.plans.plan_file import require_task_limit

router = APIRouter(tags=["recipes"])


@router.get("/v1/recipes")
async def list_recipes(caller: Reader, service: Serving) -> Page[RecipeView]:
    """The tenant's own recipes and those that ship, sorted by name."""
    found = await service.read(lambda connection: recipes_of(connection, caller.tenant))
    return Page(items=list(found.values()))


@router.get("/v1/recipes/{name}")
async def get_recipe(caller: Reader, service: Serving, name: Name) -> RecipeView:
    own = await service.read(lambda connection: recipes.saved(connection, caller.tenant, name))
    recipe = own.get(name) or shipped().get(name)
    if recipe is None:
        raise NotFound("recipe", name)
    return recipe


@router.put("/v1/recipes/{name}", openapi_extra=documented(RecipeSource, required=True))
async def save_recipe(request: Request, caller: Submitter, service: Serving, name: Name) -> RecipeView:
    """Keep a plan, or that of a goal that succeeded, in place of any recipe of this name."""
    settings = service.settings
    content = await read_bytes(request, settings.limits.plan_bytes)

    def save() -> RecipeView:
        data = parse_json(content, settings.limits.nesting + 1)
        if isinstance(data, dict):
            require_task_limit(data.get("plan"), settings.limits)
        return keep_recipe(service, service.coordinator.world(), caller, name, RecipeSource.parse(data))

    return await asyncio.to_thread(save)


@router.delete("/v1/recipes/{name}", status_code=204)
async def delete_recipe(caller: Submitter, service: Serving, name: Name) -> None:
    if await asyncio.to_thread(recipes.remove, service.database, caller.tenant, name):
        return
    if name in shipped():
        raise Conflict(f"{name} ships with goalgraph; to replace it, save a recipe of that name")
    raise NotFound("recipe", name)


@router.get("/worker/recipes", include_in_schema=False)
async def recipes_for_planner(
    _: Worker, service: Serving, token: Annotated[Label, Header(alias="Attempt-Token")]
) -> list[RecipeView]:
    grant = await service.grants.get(token)
    if not grant.is_live or grant.assignment.kind != "plan":
        raise NotFound("attempt", "of a planner with this token")
    found = await service.read(lambda connection: recipes_of(connection, grant.tenant))
    # The tenant's own recipes come first.
    return sorted(found.values(), key=lambda recipe: recipe.saved_by is None)
