"""A tenant's recipes: those that ship, and its own, which win."""

from functools import cache
from pathlib import Path

from goalgraph_orchestrator.store import recipes
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.library import RecipeView
from goalgraph_shared.plans.plan_file import PlanFile
from goalgraph_shared.problems import InvalidInput, Problem, unknown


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
    own = recipes.saved(connection, tenant, name) if name.isprintable() else {}
    if (recipe := own.get(name) or shipped().get(name)) is None:
        raise InvalidInput([Problem(("recipe",), unknown("recipe", name, recipes_of(connection, tenant)))])
    return recipe
