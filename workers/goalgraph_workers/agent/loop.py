"""The agent loop. The model's mistakes go back to it; faults of the machinery go up."""

import asyncio
from typing import Any

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.jsondata import as_text, require_json
from goalgraph_shared.models.calling import main_endpoint
from goalgraph_shared.models.conversation import CHARS_A_TOKEN, Call, Choice, Conversation, Turn
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.prompts import as_data, read_prompt
from goalgraph_workers.agent.endings import GIVE_UP, finish_choice, read_finish, read_give_up
from goalgraph_workers.agent.guidance import answer_directly, narrow_choices, sole_result
from goalgraph_workers.agent.looking import material
from goalgraph_workers.agent.opening import input_blocks, objective, opening, system_prompt
from goalgraph_workers.agent.staging import fit_inputs
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft, describe_steps
from goalgraph_workers.tables import describe_tables

_MAX_RESULT_CHARS = 24_000
_LOOP_PERIODS = (1, 2, 3)
_LOOP_REPEATS = 3


async def run_agent(caller: Caller, values: dict[str, Any]) -> Draft:
    attempt, assignment = caller.attempt, caller.attempt.assignment
    task = objective(assignment, values)
    inputs = await fit_inputs(attempt, task, input_blocks(assignment, values))
    tables = ""
    if "query_tables" in assignment.tools:
        tables = await caller.threads.run(lambda: describe_tables(caller.workspace, task))
    is_guided, files = main_endpoint(attempt).is_constrained, []
    if is_guided:
        if not inputs and (draft := await answer_directly(caller, task, tables)):
            return draft
        files = await material(caller, task)
    prepared = len(caller.steps)
    conversation = Conversation(attempt, system_prompt(assignment), opening(assignment, task, inputs, tables, files))
    reasoning = assignment.spec.reasoning or assignment.role.reasoning
    endings = [finish_choice(assignment.spec.output_schema), GIVE_UP]
    tools = [Choice(each.info.name, each.info.description, each.info.parameters) for each in caller.tools]
    wants_critique = reasoning == "critique"

    for steps_left in range(assignment.role.max_steps, 0, -1):
        may_use_tools = reasoning != "single" and steps_left > 1
        offered = tools if may_use_tools else []
        choices = narrow_choices(caller, offered, caller.steps[prepared:]) if is_guided else [*offered, *endings]
        turn = await conversation.ask(choices)
        draft = await _act(caller, conversation, turn)
        if is_guided and draft is None:
            draft = await sole_result(caller, caller.steps[prepared:])
        if draft is not None:
            if not wants_critique or draft.question or steps_left == 1:
                return draft
            wants_critique, turn.remark = False, read_prompt("goalgraph_workers", "critique")
        elif _goes_in_circles(conversation.turns):
            message = "the model kept making the same calls and getting the same results"
            raise TaskFailed("loop", message, "execution", tried=describe_steps(caller.steps))
    message = f"the task was not done after {assignment.role.max_steps} model calls"
    raise TaskFailed("too_many_steps", message, tried=describe_steps(caller.steps))


async def _act(caller: Caller, conversation: Conversation, turn: Turn) -> Draft | None:
    schema = caller.attempt.assignment.spec.output_schema
    if not turn.calls:
        if turn.text.strip() and not turn.was_cut_short and (schema is None or schema == {"type": "string"}):
            return Draft(turn.text.strip())
        turn.remark = "Call a tool, or `finish` with the output. Keep it short enough to be sent whole."
        return None
    calls = [call for call in turn.calls if _is_well_formed(call)]
    work = [call for call in calls if call.name not in ("finish", GIVE_UP.name)]
    await _use_tools(caller, conversation, work)
    draft = None
    for call in calls:
        if call.answer:
            continue
        try:
            if work:
                raise InvalidInput("look at the results of your other calls first, then end the task")
            if call.name == GIVE_UP.name:
                return read_give_up(call.args or {}, describe_steps(caller.steps))
            draft, call.answer = read_finish(call.args or {}, schema), "Noted."
        except InvalidInput as error:
            call.answer = f"Not accepted: {error}"
    return draft


def _is_well_formed(call: Call) -> bool:
    try:
        if call.args is None:
            raise InvalidInput("they are not a whole JSON object")
        require_json(call.args)
    except InvalidInput as error:
        call.args, call.answer = (
            None,
            f"The arguments cannot be read: {error}. Send the call again, shorter if it was cut off.",
        )
    return call.args is not None


async def _use_tools(caller: Caller, conversation: Conversation, calls: list[Call]) -> None:
    max_chars = min(_MAX_RESULT_CHARS, conversation.endpoint.context_tokens * CHARS_A_TOKEN // 4)

    async def use(call: Call) -> None:
        step = await caller.call(call.name, call.args or {})
        text = f"Error: {step.error}" if step.error is not None else as_text(await caller.attempt.load(step.result))
        note = ""
        if len(text) > max_chars:
            note = (
                f"\nCut after {text.count(chr(10), 0, max_chars)} whole lines, at {max_chars:,} of {len(text):,} "
                "characters. For the rest, ask for a later range or make the request narrower."
            )
        call.answer = as_data(text[:max_chars], tool=step.name) + note

    looking = {each.info.name for each in caller.tools if each.info.effect == "read" and not each.info.approval}
    if len(calls) > 1 and all(call.name in looking for call in calls):
        # Every call gets to record its step, even if another fails.
        for outcome in await asyncio.gather(*map(use, calls), return_exceptions=True):
            if outcome is not None:
                raise outcome
    else:
        for call in calls:
            await use(call)


def _goes_in_circles(turns: list[Turn]) -> bool:
    """The same turn, or the same two or three in rotation, with nothing new coming back."""
    recent = turns[-max(_LOOP_PERIODS) * _LOOP_REPEATS :]
    seen = [[(call.name, call.args, call.answer) for call in turn.calls] for turn in recent]
    return any(seen[-period * _LOOP_REPEATS :] == seen[-period:] * _LOOP_REPEATS for period in _LOOP_PERIODS)
