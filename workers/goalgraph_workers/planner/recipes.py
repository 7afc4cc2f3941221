"""The recipes that a goal may use, and one of them as a proposal."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from goalgraph_shared.contracts.library import RecipeView
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.work import Planning, Proposal, Report
from goalgraph_shared.jsondata import require_json
from goalgraph_shared.plans.graph import edges_of, reverse, with_inner_tasks, working_tasks
from goalgraph_shared.plans.validation import bind_inputs, part_argument_problems, undecided_arguments, validate_plan
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.text import shorten
from goalgraph_workers.runtime.attempt import Attempt

USE_RECIPE = "use_recipe"
_MAX_OFFERED = 30
_MAX_RECIPE_CHARS = 1_000


class Recipe(NamedTuple):
    plan: Plan
    pin: str


async def fetch_recipes(attempt: Attempt, *, with_shipped: bool = True) -> dict[str, Recipe]:
    found = json.loads(await asyncio.to_thread(attempt.blobs.send, "GET", "/worker/recipes"))
    return {
        each.name: Recipe(Plan.parse({**each.plan, "description": each.description}), each.pin)
        for each in map(RecipeView.model_validate, found)
        if with_shipped or each.saved_by
    }


async def offered_recipes(attempt: Attempt, planning: Planning, *, with_shipped: bool) -> dict[str, Recipe]:
    """Return the recipes that fit the goal's roles, tools and budget. A plan under way is changed, never replaced."""
    if planning.plan is not None:
        return {}
    offered: dict[str, Recipe] = {}
    for name, (plan, pin) in (await fetch_recipes(attempt, with_shipped=with_shipped)).items():
        with suppress(InvalidInput):
            if len(offered) < _MAX_OFFERED:
                offered[name] = Recipe(_checked(plan, planning, []), pin)
    return offered


def describe_recipes(recipes: dict[str, Recipe]) -> str:
    lines = ["Run a ready-made plan, only if it does all that the goal asks. It has no other roles' tools."]
    for name, (plan, _) in recipes.items():
        roles = ", ".join(dict.fromkeys(spec.role for spec in working_tasks(plan.tasks)))
        line = f"- {name}({', '.join(_describe_inputs(plan))}): {plan.description} Roles: {roles}."
        if not any(spec.writes for spec in working_tasks(plan.tasks)):
            line += " It cannot write files."
        lines.append(shorten(line, _MAX_RECIPE_CHARS))
    return "\n".join(lines)


def _describe_inputs(plan: Plan) -> Iterator[str]:
    for name, schema in plan.inputs.items():
        if "default" in schema:
            name += "?"
        yield f"{name}: {schema.get('type', 'any')}"


def use_recipe(recipes: dict[str, Recipe], picked: dict[str, Any], planning: Planning) -> Report:
    """Raises `InvalidInput`, for the planner to mend."""
    require_json(picked)
    name = str(picked.get("recipe"))
    inputs = picked.get("inputs") or {}
    if name not in recipes:
        raise InvalidInput(unknown("recipe", name, recipes))
    if not isinstance(inputs, dict):
        raise InvalidInput("inputs: must be an object of the recipe's inputs by name")
    recipe = recipes[name]
    return as_proposal(recipe.plan, inputs, planning, [], f"the recipe {name}", recipe.pin)


def require_offered(plan: Plan, recipes: dict[str, Recipe], planning: Planning) -> None:
    """The coordinator looks up the recipes that parts name. They are checked here too, so that the planner can mend."""
    known = {name: recipe.plan for name, recipe in recipes.items()}
    if planning.plan is not None:
        known |= {spec.recipe: spec.plan for spec in with_inner_tasks(planning.plan.tasks) if spec.recipe and spec.plan}
    for spec in with_inner_tasks(plan.tasks):
        if spec.recipe is None or spec.plan is not None:
            continue
        if spec.recipe not in known:
            raise InvalidInput(f"the task {spec.id}: {unknown('recipe', spec.recipe, known)}")
        if problems := part_argument_problems(spec.args, known[spec.recipe].inputs, undecided_arguments(spec)):
            raise InvalidInput(problems).under(spec.id)


def as_proposal(
    plan: Plan, inputs: dict[str, Any], planning: Planning, known: list[str], reason: str, recipe: str | None = None
) -> Report:
    """The values of the plan's inputs travel as their defaults, so the plan also stands alone."""
    bound = {name: {**plan.inputs[name], "default": value} for name, value in bind_inputs(plan, inputs).items()}
    plan = _checked(plan.model_copy(update={"inputs": bound}), planning, known)
    proposal = Proposal(plan=plan, reason=reason, revision=planning.revision, by_model=True, recipe=recipe)
    return Report(outcome="succeeded", proposal=proposal)


def _checked(plan: Plan, planning: Planning, known: list[str]) -> Plan:
    if len(plan.tasks) > planning.max_tasks:
        raise InvalidInput(f"the plan has {len(plan.tasks)} tasks; the budget allows {planning.max_tasks}")
    if plan.result is None:
        validate_plan(plan, None, inputs=known)
        ends = [name for name, dependants in reverse(edges_of(plan)).items() if not dependants]
        plan = plan.model_copy(update={"result": {name: f"${{{name}}}" for name in ends}})
    validate_plan(plan, planning.catalogue, inputs=known, by_model=True)
    return plan
