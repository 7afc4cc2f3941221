"""Recipes and notes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goalgraph.operations.calls import Call, Operation, blocking, fetch, fetch_all, path_of, send
from goalgraph.operations.results import with_schemas
from goalgraph_shared.contracts.library import Note, RecipeView
from goalgraph_shared.problems import InvalidInput


def recipes() -> Operation[list[RecipeView]]:
    return fetch_all(RecipeView, path_of("recipes"))


def recipe(name: str) -> Operation[RecipeView]:
    return fetch(RecipeView, "GET", path_of("recipes", name))


def save_recipe(
    name: str,
    *,
    plan: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    goal_id: str | None = None,
    description: str | None = None,
) -> Operation[RecipeView]:
    """Keep a `plan` (a mapping or a file's path), or that of a goal that succeeded, under a name."""
    source = None
    if isinstance(plan, str | os.PathLike):
        from goalgraph_shared.plans.plan_file import PlanFile

        path = Path(plan)
        source = yield from blocking(lambda: PlanFile(path))
        plan = (yield from blocking(source.load)).to_data()
    body = {"plan": with_schemas(plan), "goal": goal_id, "description": description}
    try:
        return (yield from fetch(RecipeView, "PUT", path_of("recipes", name), body))
    except InvalidInput as error:
        raise source.locate_submitted(error) if source else error from None


def delete_recipe(name: str) -> Operation[None]:
    yield from send(Call("DELETE", path_of("recipes", name)))


def notes(prefix: str = "", *, query: str | None = None, limit: int | None = None) -> Operation[list[Note]]:
    """The notes whose keys begin with `prefix`: by key or, with `query`, the best matches first."""
    return fetch_all(Note, path_of("notes"), limit, prefix=prefix, query=query)


def delete_note(key: str) -> Operation[None]:
    yield from send(Call("DELETE", path_of("notes", key)))
