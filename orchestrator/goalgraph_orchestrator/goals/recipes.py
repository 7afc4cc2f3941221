"""A tenant's recipes: those that ship, and its own, which win."""

from functools import cache
from pathlib import Path

from goalgraph_orchestrator.engine.goals import Sender
from goalgraph_orchestrator.engine.graph import World
from goalgraph_orchestrator.engine.permissions import goal_catalogue
from goalgraph_orchestrator.engine.plans import planned_of
from goalgraph_orchestrator.errors import Conflict
from goalgraph_orchestrator.files.storage import load_value
from goalgraph_orchestrator.provenance.record import load_graph, plan_of
from goalgraph_orchestrator.store import recipes
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_orchestrator.views import moment
from goalgraph_shared.contracts.library import RecipeSource, RecipeView
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.plans.plan_file import PlanFile
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_shared.text import shorten

_MAX_DESCRIPTION_CHARS = 2_000


@cache
def shipped() -> dict[str, RecipeView]:
    plans = {path.stem: PlanFile(path).load() for path in (Path(__file__).parent / "shipped").glob("*.yaml")}
    return {
        name: RecipeView(name=name, description=plan.description or "", plan=plan.to_data())
        for name, plan in plans.items()
    }


def recipes_of(connection: Connection, tenant: str) -> dict[str, RecipeView]:
    return dict(sorted((shipped() | recipes.saved(connection, tenant)).items()))


def find_recipe(connection: Connection, tenant: str, name: str) -> RecipeView:
    recipe = shipped().get(name)
    if name.isprintable():  # PostgreSQL refuses a NUL.
        recipe = recipes.saved(connection, tenant, name).get(name, recipe)
    if recipe is None:
        raise InvalidInput([Problem(("recipe",), unknown("recipe", name, recipes_of(connection, tenant)))])
    return recipe


def keep_recipe(stores: Stores, world: World, sender: Sender, name: str, source: RecipeSource) -> RecipeView:
    plan = source.plan or _plan_of_goal(stores, world, sender.tenant, str(source.goal))
    try:
        validate_plan(plan, goal_catalogue(world.catalogue, stores.settings, sender.tenant, Brief()))
    except InvalidInput as error:
        raise error.under("plan") from None
    plan.description = source.description or plan.description
    recipe = RecipeView(
        name=name,
        description=plan.description or "",
        plan=plan.to_data(),
        saved_by=sender.name,
        saved_at=moment(world.now),
    )
    recipes.save(stores.database, sender.tenant, recipe)
    return recipe


def _plan_of_goal(stores: Stores, world: World, tenant: str, goal_id: str) -> Plan:
    storage = stores.blobs.of(tenant)
    with stores.database.read() as connection:
        graph = load_graph(connection, tenant, goal_id, world)
        plan = plan_of(connection, graph)
    if graph.goal.state != "succeeded" or plan is None:
        raise Conflict(f"the goal is {graph.goal.state}; only the plan of one that succeeded can be saved")
    for name, value in planned_of(graph.root).variables.items():
        plan.inputs.setdefault(name, {"default": load_value(storage, value)})
    if not plan.description and graph.brief.goal:
        plan.description = shorten(graph.brief.goal, _MAX_DESCRIPTION_CHARS)
    return plan
