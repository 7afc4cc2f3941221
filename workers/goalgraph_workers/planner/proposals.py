"""Ask the model for a plan, and send one that cannot work back with its faults."""

import asyncio
from functools import partial
from typing import Any

from pydantic import Field

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.plan import Check, Plan, TaskSpec
from goalgraph_shared.contracts.roles import COMMAND_TOOLS, Catalogue
from goalgraph_shared.contracts.work import SURVEY, Planning, Proposal, Report
from goalgraph_shared.jsondata import as_text, require_json
from goalgraph_shared.plans.graph import revised
from goalgraph_shared.plans.references import escape, whole_reference
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.plans.warnings import plan_warnings
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten
from goalgraph_workers.models.calls import main_endpoint
from goalgraph_workers.models.conversation import Conversation
from goalgraph_workers.models.replies import Call
from goalgraph_workers.planner.briefing import opening, system_prompt
from goalgraph_workers.planner.choices import ACTS, ASK, MAIN_TOOL, REFUSE, SAVES, propose_choice, recipe_choice
from goalgraph_workers.planner.functions import visible_paths
from goalgraph_workers.planner.recipes import USE_RECIPE, offered_recipes, use_recipe
from goalgraph_workers.prompts import objective
from goalgraph_workers.runtime.attempt import Attempt

MAX_REPAIRS = 3
_MAX_MESSAGE_CHARS = 2_000


class _Proposed(Written):
    reason: str = ""
    tasks: list[TaskSpec] = Field(default_factory=list)
    drop: list[str] = Field(default_factory=list)
    result: Any = None


async def propose(attempt: Attempt) -> Report:
    planning, endpoint = attempt.assignment.planning, main_endpoint(attempt)
    assert planning is not None
    values, paths = await attempt.values(), await asyncio.to_thread(visible_paths, attempt)
    try:
        goal = objective(attempt.assignment, values)
        told = await opening(attempt, planning, values, endpoint.context_tokens)
    except InvalidInput as error:
        raise TaskFailed("invalid_arguments", str(error)) from None
    system = system_prompt(planning, has_tool_tasks=not endpoint.is_constrained)
    conversation = Conversation(attempt, system, told, reopen=partial(opening, attempt, planning, values))
    choices = [propose_choice(planning, _idle_tools(values, paths))]
    # A small model takes any way out that it is shown, so it gets one only once a plan has failed.
    if planning.plan or not endpoint.is_constrained:
        choices += [REFUSE, ASK] if planning.may_ask else [REFUSE]
    if recipes := await offered_recipes(attempt, planning, with_shipped=not endpoint.is_constrained):
        choices.append(recipe_choice(recipes))
    fault = ""
    for _ in range(1 + MAX_REPAIRS):
        turn = await conversation.ask(choices)
        if not turn.calls:
            fault = turn.remark = "Call `propose` with the plan."
        for call in turn.calls:
            try:
                if call.name == USE_RECIPE:
                    return use_recipe(recipes, call.args or {}, planning)
                return _read(call, planning, goal, list(values["inputs"]), paths)
            except InvalidInput as error:
                fault = str(error)
                call.answer = f"Not accepted:\n{fault}\nMend this and propose it again, whole."
    message = f"the planner found no valid plan in {1 + MAX_REPAIRS} tries; the last error: {fault}"
    raise TaskFailed("invalid_plan", shorten(message, _MAX_MESSAGE_CHARS))


def _idle_tools(values: dict[str, Any], paths: list[str]) -> set[str]:
    """Those with nothing to work on."""
    if not paths:
        return {"search_files", "edit_file", "query_tables"}
    if not isinstance(found := values.get(SURVEY), dict):
        return set()
    if "tables" not in found:
        return {"query_tables"}
    return set() if found["passages"] else {"search_files"}


def _read(call: Call, planning: Planning, goal: str, inputs: list[str], paths: list[str]) -> Report:
    if call.args is None:
        raise InvalidInput("the arguments are not a whole JSON object")
    require_json(call.args)
    if call.name == REFUSE.name:
        missing = shorten(str(call.args.get("missing_ability")), _MAX_MESSAGE_CHARS)
        raise TaskFailed("missing_ability", f"no role can do this; what is missing: {missing}")
    if call.name == ASK.name and planning.may_ask:
        return Report(outcome="asked", question=shorten(str(call.args.get("question")), _MAX_MESSAGE_CHARS))
    proposed = _Proposed.parse(_with_goal(call.args, goal, planning.catalogue))
    if planning.plan is None:
        plan = Plan.parse({"tasks": proposed.tasks, "result": proposed.result})
    else:
        failed = [each.id for each in planning.progress if each.failure is not None]
        plan = revised(planning.plan, proposed.tasks, [*proposed.drop, *failed], proposed.result)
    if not 0 < len(plan.tasks) <= planning.max_tasks:
        raise InvalidInput(f"the plan has {len(plan.tasks)} tasks; the budget allows 1 to {planning.max_tasks}")
    validate_plan(plan, planning.catalogue, inputs=inputs, by_model=True, trusted=planning.plan)
    # Only what this proposal states: the rest is a person's, or has already run.
    stated = [spec for spec in proposed.tasks if planning.plan is None or spec not in planning.plan.tasks]
    places = {index for index, spec in enumerate(plan.tasks) if spec in stated}
    if faults := [each for each in plan_warnings(plan, planning.catalogue, paths) if each.place[1] in places]:
        raise InvalidInput(faults)
    _check_exit_codes(plan, stated)
    _give_result_schema(plan, planning)
    return Report(outcome="succeeded", proposal=Proposal(plan=plan, reason=proposed.reason, revision=planning.revision))


def _with_goal(args: dict[str, Any], goal: str, catalogue: Catalogue) -> dict[str, Any]:
    """A lone task that states no job does the whole goal, in the goal's own words, and gives the result."""
    match args.get("tasks"):
        case [dict(stated)] if not any(map(stated.get, ("objective", "tool", "wait"))):
            task = {name: value for name, value in stated.items() if name not in (MAIN_TOOL, SAVES, ACTS)}
            is_reply = task.get("reasoning") == "single" or stated.get(SAVES) is False
            task = {"id": "task", "writes": [] if is_reply else ["**"], **task, "objective": escape(goal)}
            if stated.get(ACTS) is False and (role := str(task.get("role"))) in catalogue.roles:
                lasting = catalogue.irreversible(role)
                task["tools"] = [each for each in catalogue.roles[role].tools if each not in lasting]
            return {**args, "tasks": [task], "result": args.get("result") or f"${{{task['id']}}}"}
    return args


def _check_exit_codes(plan: Plan, stated: list[TaskSpec]) -> None:
    """A command that failed is no result, unless the plan itself looks at how it ended."""
    written = as_text(plan.to_data())
    for spec in stated:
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
