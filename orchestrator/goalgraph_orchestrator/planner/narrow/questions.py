"""Plans for goals that ask something of the files. Each function returns a reference to the answer."""

from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.sums.formulas import add_formula
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.excerpts import named_files, trimmed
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
    with_numbers = [each for each in sketch.excerpts if NUMBER.search(each.text)]
    named = named_files(with_numbers, sketch.goal)
    best = sorted(with_numbers, key=lambda each: each not in named)[:_MAX_FILES]
    shown = sorted(trimmed(best, sketch.goal, _FORMULA_CHARS), key=lambda each: each.path)
    result = await add_formula(sketch, "result", sketch.goal, shown, is_goal=True)
    uses_goal_alone = NUMBER.search(sketch.goal) and "tool" in sketch.tasks[result[2:-1]]
    if len(sketch.tasks) > 1 or uses_goal_alone or not sketch.files:
        return result
    # There was nothing to calculate, and a plain look-up keeps the unit.
    sketch.tasks.clear()
    return await look_up(sketch)
