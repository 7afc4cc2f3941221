"""`recipes list`, `show`, `versions`, `save`, `delete`, `protect` and `unprotect`."""

from pathlib import Path

from cyclopts import App

from goalgraph.cli.connection import connect_or_start
from goalgraph.cli.terminal import Json, one_line, say, say_json, say_table
from goalgraph_shared.contracts.library import RecipeView
from goalgraph_shared.plans.plan_file import dump_plan

app = App(name="recipes", help="List, show, save and delete named plans.")


@app.default
@app.command(name="list")
def list_recipes(*, as_json: Json = False) -> None:
    """List the recipes. An input with a question mark may be left out."""
    with connect_or_start() as client:
        recipes = client.recipes()
    if as_json:
        say_json({"items": recipes, "next": None})
    else:
        rows = [(each.name, _version(each), _inputs(each), one_line(each.description, 90)) for each in recipes]
        say_table(("NAME", "VERSION", "INPUTS", "DESCRIPTION"), rows)


@app.command
def show(name: str, /, *, as_json: Json = False) -> None:
    """Print a recipe, in the format that --plan reads.

    Args:
        name: The recipe, or one version of it as NAME@3.
    """
    with connect_or_start() as client:
        recipe = client.recipe(name)
    if as_json:
        say_json(recipe)
    else:
        say(dump_plan(recipe.plan).rstrip())


@app.command
def versions(name: str, /, *, as_json: Json = False) -> None:
    """List a recipe's versions, with who saved each.

    Args:
        name: The recipe.
    """
    with connect_or_start() as client:
        found = client.recipe_versions(name)
    if as_json:
        say_json({"items": found, "next": None})
    else:
        rows = [(each.pin, _saving(each), one_line(each.description, 70)) for each in found]
        say_table(("VERSION", "SAVED", "DESCRIPTION"), rows)


@app.command
def save(
    name: str,
    /,
    *,
    plan: Path | None = None,
    goal: str | None = None,
    description: str | None = None,
    as_json: Json = False,
) -> None:
    """Keep a plan under a name, as its next version.

    Args:
        name: What to call it.
        plan: A plan file.
        goal: The id of a goal that succeeded, to take the plan from.
        description: Tells people and the planner what it is for.
    """
    with connect_or_start() as client:
        recipe = client.save_recipe(name, plan=plan, goal_id=goal, description=description)
    if as_json:
        say_json(recipe)
    else:
        say(f"{recipe.name} saved as version {recipe.version}")


@app.command
def delete(name: str, /, *, as_json: Json = False) -> None:
    """Remove a recipe.

    Args:
        name: The recipe.
    """
    with connect_or_start() as client:
        client.delete_recipe(name)
    if as_json:
        say_json({"deleted": name})
    else:
        say(f"{name} deleted")


@app.command
def protect(name: str, /, *, as_json: Json = False) -> None:
    """Let only an admin save or delete a recipe.

    Args:
        name: The recipe.
    """
    with connect_or_start() as client:
        client.protect_recipe(name)
    if as_json:
        say_json({"protected": name})
    else:
        say(f"{name} protected")


@app.command
def unprotect(name: str, /, *, as_json: Json = False) -> None:
    """Let any key that may submit change a recipe again.

    Args:
        name: The recipe.
    """
    with connect_or_start() as client:
        client.unprotect_recipe(name)
    if as_json:
        say_json({"unprotected": name})
    else:
        say(f"{name} unprotected")


def _version(recipe: RecipeView) -> str:
    if recipe.protected:
        return f"{recipe.version}, protected"
    return str(recipe.version)


def _saving(recipe: RecipeView) -> str:
    if recipe.saved_at is None:
        return "ships with goalgraph"
    return f"{recipe.saved_at.astimezone():%Y-%m-%d %H:%M} by {recipe.saved_by}"


def _inputs(recipe: RecipeView) -> str:
    names = []
    for name, schema in recipe.plan.get("inputs", {}).items():
        names.append(f"{name}?" if "default" in schema else name)
    return " ".join(names)
