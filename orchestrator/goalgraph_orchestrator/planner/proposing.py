"""Ask the model for a plan, and send an invalid one back with its errors."""

from typing import Any

from pydantic import Field

from goalgraph_orchestrator.planner.briefing import opening, system_prompt
from goalgraph_orchestrator.planner.narrow.drafting import draft_plan
from goalgraph_orchestrator.recipes.picking import USE_RECIPE, offered_recipes, recipe_choice, use_recipe
from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema, Plan, TaskSpec
from goalgraph_shared.contracts.work import Planning, Proposal, Report
from goalgraph_shared.jsondata import require_json
from goalgraph_shared.models.calling import main_endpoint
from goalgraph_shared.models.conversation import Call, Choice, Conversation
from goalgraph_shared.plans.changes import revised
from goalgraph_shared.plans.references import whole_reference
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.runtime.attempt import Attempt
from goalgraph_shared.text import shorten

MAX_REPAIRS = 3
_MAX_MESSAGE_CHARS = 2_000


class _Proposed(Written):
    reason: str = ""
    tasks: list[TaskSpec] = Field(default_factory=list)
    drop: list[str] = Field(default_factory=list)
    result: Any = None


def _one_text(name: str) -> JsonSchema:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


_PROPOSE = Choice("propose", "Propose the plan, or the change to it.", _Proposed.model_json_schema())
_REFUSE = Choice("refuse", "Name the ability that the goal needs and no role has.", _one_text("missing_ability"))
_ASK = Choice("ask", "Ask the person who set the goal one question.", _one_text("question"))


async def propose(attempt: Attempt) -> Report:
    planning = attempt.assignment.planning
    assert planning is not None
    values = await attempt.values()
    if main_endpoint(attempt).is_constrained:
        return await _propose_narrowly(attempt, planning, values)
    try:
        conversation = Conversation(attempt, system_prompt(planning), await opening(attempt, planning, values))
    except InvalidInput as error:
        raise TaskFailed("invalid_arguments", str(error)) from None
    choices = [_PROPOSE, _REFUSE, _ASK] if planning.may_ask else [_PROPOSE, _REFUSE]
    if recipes := await offered_recipes(attempt, planning):
        choices.append(Choice(*recipe_choice(recipes)))
    fault = ""
    for _ in range(1 + MAX_REPAIRS):
        turn = await conversation.ask(choices)
        if not turn.calls:
            fault = turn.remark = "Call `propose` with the plan."
        for call in turn.calls:
            try:
                if call.name == USE_RECIPE:
                    return use_recipe(recipes, call.args or {}, planning)
                return _read(call, planning, list(values["inputs"]))
            except InvalidInput as error:
                fault = str(error)
                call.answer = f"Not accepted:\n{fault}\nMend this and propose it again, whole."
    raise _no_plan(fault)


async def _propose_narrowly(attempt: Attempt, planning: Planning, values: dict[str, Any]) -> Report:
    fault = ""
    for tries in range(1 + MAX_REPAIRS):
        try:
            drafted = await draft_plan(attempt, planning, values, tries)
            return _read(Call(_PROPOSE.name, drafted), planning, list(values["inputs"]))
        except InvalidInput as error:
            fault = str(error)
    raise _no_plan(fault)


def _no_plan(fault: str) -> TaskFailed:
    message = f"the planner found no valid plan in {1 + MAX_REPAIRS} tries; the last error: {fault}"
    return TaskFailed("invalid_plan", shorten(message, _MAX_MESSAGE_CHARS))


def _read(call: Call, planning: Planning, inputs: list[str]) -> Report:
    if call.args is None:
        raise InvalidInput("the arguments are not a whole JSON object")
    require_json(call.args)
    if call.name == _REFUSE.name:
        missing = shorten(str(call.args.get("missing_ability")), _MAX_MESSAGE_CHARS)
        raise TaskFailed("missing_ability", f"no role can do this; what is missing: {missing}")
    if call.name == _ASK.name and planning.may_ask:
        return Report(outcome="asked", question=shorten(str(call.args.get("question")), _MAX_MESSAGE_CHARS))
    proposed = _Proposed.parse(call.args)
    if planning.plan is None:
        plan = Plan.parse({"tasks": proposed.tasks, "result": proposed.result})
    else:
        failed = [each.id for each in planning.progress if each.failure is not None]
        plan = revised(planning.plan, proposed.tasks, [*proposed.drop, *failed], proposed.result)
    if not 0 < len(plan.tasks) <= planning.max_tasks:
        raise InvalidInput(f"the plan has {len(plan.tasks)} tasks; the budget allows 1 to {planning.max_tasks}")
    validate_plan(plan, planning.catalogue, inputs=inputs, by_model=True, trusted=planning.plan)
    _give_result_schema(plan, planning)
    return Report(outcome="succeeded", proposal=Proposal(plan=plan, reason=proposed.reason, revision=planning.revision))


def _give_result_schema(plan: Plan, planning: Planning) -> None:
    """The agent whose output is the answer should know the answer's form."""
    reference = whole_reference(plan.result)
    finished = {each.id for each in planning.progress if each.state == "succeeded"}
    if planning.output_schema is None or reference is None or reference.path or reference.name in finished:
        return
    for index, spec in enumerate(plan.tasks):
        if spec.id == reference.name and spec.objective and spec.for_each is None:
            plan.tasks[index] = spec.model_copy(update={"output_schema": planning.output_schema})
