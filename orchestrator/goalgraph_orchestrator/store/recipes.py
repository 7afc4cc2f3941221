"""The recipes that a tenant has saved."""

from sqlalchemy import delete, select

from goalgraph_orchestrator.store import codecs
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.tables import recipes
from goalgraph_shared.contracts.library import RecipeView


def saved(connection: Connection, tenant: str, name: str | None = None) -> dict[str, RecipeView]:
    query = select(recipes.c.body).where(recipes.c.tenant == tenant)
    if name is not None:
        query = query.where(recipes.c.name == name)
    bodies = connection.scalars(query)
    return {each.name: each for each in map(codecs.RECIPE.load, bodies)}


def save(database: Database, tenant: str, recipe: RecipeView) -> None:
    with database.write() as connection:
        row = {"tenant": tenant, "name": recipe.name, "body": codecs.RECIPE.dump(recipe)}
        connection.execute(database.upsert(recipes), row)


def remove(database: Database, tenant: str, name: str) -> bool:
    with database.write() as connection:
        deleted = connection.execute(delete(recipes).where(recipes.c.tenant == tenant, recipes.c.name == name))
        return deleted.rowcount > 0
