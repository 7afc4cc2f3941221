"""Plans for goals that ask something of the files. Each function returns a reference to the answer."""

from goalgraph_orchestrator.planner.narrow.formulas import add_formula
from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.wording import is_over_months, worth_showing
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.excerpts import trimmed
from goalgraph_shared.phrases import NUMBER

_SHORT_ANSWER: JsonSchema = {"type": "string", "maxLength": 200}
_MAX_FILES = 6
_FORMULA_CHARS = 1_400


async def look_up(sketch: Sketch, schema: JsonSchema = _SHORT_ANSWER) -> str:
    role, objective = sketch.role_with("search_files"), sketch.objective(sketch.goal)
    return sketch.add("answer", role=role, objective=objective, tools=["search_files"], output_schema=schema)


async def yes_or_no(sketch: Sketch) -> str:
    return await look_up(sketch, {"enum": ["yes", "no"]})


async def query(sketch: Sketch) -> str:
    role, objective = sketch.role_with("query_tables"), sketch.objective(sketch.goal)
    return sketch.add(
        "query", role=role, objective=objective, tools=["query_tables"], checks=[{"called": "query_tables"}]
    )


async def calculate(sketch: Sketch) -> str:
    chosen = sorted(worth_showing(sketch.excerpts, sketch.goal)[:_MAX_FILES], key=lambda each: each.path)
    shown = trimmed(chosen, sketch.goal, _FORMULA_CHARS)
    # In words the model mixes up monthly and one-time charges, which in a formula it does not.
    result = await add_formula(sketch, "result", sketch.goal, shown, in_words=not is_over_months(sketch.goal, shown))
    uses_goal_alone = NUMBER.search(sketch.goal) and "tool" in sketch.tasks[result[2:-1]]
    if len(sketch.tasks) > 1 or uses_goal_alone or not sketch.files:
        return result
    # There was nothing to calculate, and a plain look-up keeps the unit.
    sketch.tasks.clear()
    return await look_up(sketch)
