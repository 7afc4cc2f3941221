"""From a goal to its kind, and from there to a plan."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from goalgraph_orchestrator.planner.narrow import comparisons, questions
from goalgraph_orchestrator.planner.narrow.kinds import kind_of
from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.steps import steps
from goalgraph_shared.builtin_roles import BUILTIN_ROLES
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.work import Planning
from goalgraph_shared.excerpts import by_file, unknown_names
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.phrases import NUMBER
from goalgraph_shared.plans.references import resolve
from goalgraph_shared.runtime.attempt import Attempt

Builder = Callable[[Sketch], Awaitable[str]]

_KINDS: dict[str, Builder] = {
    "look up": comparisons.choose,
    "calculate": comparisons.calculate_or_subtract,
    "compare": comparisons.compare,
    "yes or no": questions.yes_or_no,
    "act": steps,
}
_TABLE = re.compile(r"\.(csv|tsv|xlsx|xlsm|parquet|jsonl|ndjson)$", re.IGNORECASE)
_BUILTIN_TOOLS = {name for role in BUILTIN_ROLES.values() for name in role.get("tools", [])}


async def draft_plan(attempt: Attempt, planning: Planning, values: dict[str, Any], tries: int) -> dict[str, Any]:
    """The arguments of a proposal. Asked again, a small model says the same, so each try takes another way."""
    survey = values["@survey"] if isinstance(values.get("@survey"), dict) else {}
    goal = as_text(resolve(attempt.assignment.spec.objective, values))
    excerpts = by_file(survey.get("passages", []))
    sketch = Sketch(attempt, planning, goal, list(values["inputs"]), survey.get("files", []), excerpts)
    failures = [each.failure for each in planning.progress if each.failure is not None]
    blocked = next((each for each in failures if each.code == "blocked" and each.task == "answer"), None)
    if blocked is not None and not _has_own_tools(sketch):
        # Any other way to an answer would be a guess.
        raise TaskFailed("blocked", blocked.message, "final")
    ways = await _ways(sketch)
    if planning.plan is not None and ways[0] is not steps and _was_drafted(planning):
        ways = ways[1:]
    result = await ways[min(tries, len(ways) - 1)](sketch)
    if planning.output_schema is not None and _needs_shaping(sketch.tasks[result[2:-1]]):
        objective = f"{sketch.objective(goal)}\nThe answer, to be given in the required form: {result}"
        result = sketch.add("shaped", role=sketch.role_for_words(), objective=objective, reasoning="single")
    return {
        "tasks": [{"id": name, **task} for name, task in sketch.tasks.items()],
        "drop": [spec.id for spec in planning.plan.tasks if spec.id not in sketch.tasks] if planning.plan else [],
        "result": result,
        "reason": f"another way, since {failures[0].task} failed: {failures[0].message}" if failures else "",
    }


async def _ways(sketch: Sketch) -> list[Builder]:
    """The ways to plan this goal, the most fitting first."""
    kind = await kind_of(sketch)
    if kind == "act":
        return [steps]
    if not sketch.files:
        is_sum = kind == "calculate" and NUMBER.search(sketch.goal) and not _has_own_tools(sketch)
        return [questions.calculate, steps] if is_sum and not sketch.inputs else [steps]
    best = sketch.excerpts[0].path if sketch.excerpts else sketch.files[0]
    if _TABLE.search(best) and sketch.holders("query_tables"):
        return [questions.query, questions.look_up, steps]
    if kind != "look up" and unknown_names(sketch.goal, sketch.excerpts):
        return [questions.look_up, steps]
    return [_KINDS[kind], *([] if kind == "look up" else [questions.look_up]), steps]


def _has_own_tools(sketch: Sketch) -> bool:
    return any(set(role.tools) - _BUILTIN_TOOLS for role in sketch.planning.catalogue.roles.values())


def _was_drafted(planning: Planning) -> bool:
    """Whether the failed plan is the one that the first way would give again, and not a person's."""
    assert planning.plan is not None
    return any(spec.tools in (["search_files"], ["query_tables"]) for spec in planning.plan.tasks)


def _needs_shaping(task: dict[str, Any]) -> bool:
    return "tool" in task or "checks" in task
