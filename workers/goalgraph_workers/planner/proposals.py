"""From what a model proposes to a plan that can run."""

from typing import Any

from pydantic import Field

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.plan import Check, Plan, TaskSpec
from goalgraph_shared.contracts.roles import COMMAND_TOOLS
from goalgraph_shared.contracts.work import Planning, Proposal, Report
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.graph import revised
from goalgraph_shared.plans.references import escape, whole_reference
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.plans.warnings import plan_warnings
from goalgraph_shared.problems import InvalidInput
from goalgraph_workers.planner.recipes import Recipe, require_offered
from goalgraph_workers.profiles.guides import PlannerState


class _Proposed(Written):
    reason: str = ""
    tasks: list[TaskSpec] = Field(default_factory=list)
    drop: list[str] = Field(default_factory=list)
    result: Any = None


def read_proposal(args: dict[str, Any], state: PlannerState, inputs: list[str], recipes: dict[str, Recipe]) -> Report:
    """Raises `InvalidInput`, for the model to mend."""
    planning = state.planning
    proposed = _Proposed.parse(_with_goal(args, state.goal))
    plan = _whole_plan(proposed, planning)
    if not 0 < len(plan.tasks) <= planning.max_tasks:
        raise InvalidInput(f"the plan has {len(plan.tasks)} tasks; the budget allows 1 to {planning.max_tasks}")
    validate_plan(plan, planning.catalogue, inputs=inputs, by_model=True, trusted=planning.plan)
    require_offered(plan, recipes, planning)

    # Only what this proposal states is held to more: the rest is a person's, or has already run.
    stated = [spec for spec in proposed.tasks if planning.plan is None or spec not in planning.plan.tasks]
    places = {index for index, spec in enumerate(plan.tasks) if spec in stated}
    faults = [each for each in plan_warnings(plan, planning.catalogue, state.files) if each.place[1] in places]
    if faults:
        raise InvalidInput(faults)
    _check_exit_codes(plan, stated)
    _give_result_schema(plan, planning)
    if planning.look is not None and plan == planning.plan:
        raise InvalidInput("this changes nothing; state the tasks that are new or different, or accept")
    proposal = Proposal(plan=plan, reason=proposed.reason, revision=planning.revision, by_model=True)
    return Report(outcome="succeeded", proposal=proposal)


def _whole_plan(proposed: _Proposed, planning: Planning) -> Plan:
    if planning.plan is None:
        return Plan.parse({"tasks": proposed.tasks, "result": proposed.result})
    failed = [each.id for each in planning.progress if each.failure is not None]
    return revised(planning.plan, proposed.tasks, [*proposed.drop, *failed], proposed.result)


def _with_goal(args: dict[str, Any], goal: str) -> dict[str, Any]:
    """A lone task that states no job does the whole goal, in the goal's own words, and gives the result."""
    match args.get("tasks"):
        case [dict(stated)] if not any(map(stated.get, ("objective", "tool", "wait", "plan", "recipe"))):
            task = {"id": "task", **stated, "objective": escape(goal)}
            if task.get("reasoning") != "single":
                task.setdefault("writes", ["**"])
            return {**args, "tasks": [task], "result": args.get("result") or f"${{{task['id']}}}"}
    return args


def _check_exit_codes(plan: Plan, stated: list[TaskSpec]) -> None:
    """A command that failed is no result, unless the plan itself looks at how it ended."""
    written = as_text(plan.to_data())
    for spec in stated:
        if spec.plan is not None and spec.recipe is None:
            _check_exit_codes(spec.plan, spec.plan.tasks)
        is_looked_at = f"{spec.id}.exit_code" in written or any("exit_code" in str(check) for check in spec.checks)
        if spec.tool in COMMAND_TOOLS and not is_looked_at:
            spec.checks = [*spec.checks, Check(expr="output.exit_code == 0")]


def _give_result_schema(plan: Plan, planning: Planning) -> None:
    """The agent whose output is the answer should know the answer's form."""
    reference = whole_reference(plan.result)
    finished = {each.id for each in planning.progress if each.state == "succeeded"}
    if planning.output_schema is None or reference is None or reference.path or reference.name in finished:
        return
    for index, spec in enumerate(plan.tasks):
        if spec.id == reference.name and spec.objective and spec.for_each is None:
            plan.tasks[index] = spec.model_copy(update={"output_schema": planning.output_schema})
