"""The agent loop. The model's mistakes go back to it; faults of the machinery go up."""

import asyncio
from typing import Any

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.roles import COMMAND_TOOLS
from goalgraph_shared.jsondata import as_text, require_json
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.prompts import as_data, verdicts
from goalgraph_shared.text import shorten
from goalgraph_workers.agent.choices import (
    GIVE_UP,
    as_give_up,
    finish_choice,
    read_finish,
    read_give_up,
    read_text,
    tool_choice,
)
from goalgraph_workers.agent.display import Display
from goalgraph_workers.agent.opening import opening, system_prompt
from goalgraph_workers.agent.withholding import has_figures, pointless_calls
from goalgraph_workers.checks.draft import Draft, describe_steps
from goalgraph_workers.checks.runner import check_output
from goalgraph_workers.models.calls import main_endpoint
from goalgraph_workers.models.context import CHARS_A_TOKEN
from goalgraph_workers.models.conversation import Conversation, Turn
from goalgraph_workers.models.replies import Call
from goalgraph_workers.prompts import is_whole_goal, objective, read_prompt
from goalgraph_workers.tools.calls import Caller

_MAX_SLIPS = 2
_MAX_REMINDER_CHARS = 300
_MAX_RESULT_CHARS = 24_000
_AFTER_RESULT = "\nIf you now have what the task asks for, finish and give it. If not, make the next call."
_AFTER_EFFECT = "\nThat is done. Now finish, unless the task itself asks for another action."
_AFTER_FAILURE = "\nThat call failed, so it gave no result. Mend it, or go another way."
_LOOP_PERIODS = (1, 2, 3)
_LOOP_REPEATS = 3


async def run_agent(caller: Caller, values: dict[str, Any]) -> Draft:
    display = Display(caller.attempt)
    try:
        draft = await _loop(caller, values, display)
    except BaseException:
        display.show(None)
        raise
    display.show(draft.output)
    return draft


async def _loop(caller: Caller, values: dict[str, Any], display: Display) -> Draft:
    attempt, assignment = caller.attempt, caller.attempt.assignment
    spec, role, task = assignment.spec, assignment.role, objective(assignment, values)
    caller.is_grounded = main_endpoint(attempt).is_constrained if role.grounded_calls is None else role.grounded_calls
    caller.max_pictures = (main_endpoint(attempt).max_pictures + 1) // 2
    caller.known_values.add(assignment.goal, assignment.feedback, None if assignment.by_model else spec.objective)
    start = await opening(caller, task, values, main_endpoint(attempt).context_tokens)

    async def reopen(context_tokens: int) -> str:
        nonlocal start
        start = await opening(caller, task, values, context_tokens)
        return start.text

    reasoning = spec.reasoning or role.reasoning
    tools = [] if reasoning == "single" else [tool_choice(each.info) for each in caller.tools]
    conversation = Conversation(attempt, system_prompt(assignment), start.text, display.watch, reopen, bool(tools))
    # Other tasks must not take "not found" for the fact, unless they were told to expect findings.
    may_say_not_found = spec.output_schema is None and (
        is_whole_goal(assignment, task) or any(each.quotes for each in spec.checks)
    )
    wants_critique = reasoning == "critique"
    slips: list[str] = []

    for steps_left in range(role.max_steps, 0, -1):
        display.show(None)
        offered = tools if steps_left > 1 else []
        withheld = pointless_calls(caller, conversation.turns, offered, start)
        is_only_call = all(each.name in withheld for each in (*offered, GIVE_UP))
        finish = finish_choice(spec, with_figures=has_figures(caller, conversation.turns), with_reason=is_only_call)
        turn = await conversation.ask([*offered, finish, GIVE_UP], withheld)
        if any(call.name != "finish" for call in turn.calls):
            display.show(None)
        draft = await _act(caller, conversation, turn, may_say_not_found)
        if (
            draft is not None
            and draft.is_not_found
            and len(conversation.turns) == 1
            and steps_left > 1
            and start.is_partial
            and tools
        ):
            turn.calls[-1].answer = "You were shown only a part of the files. Search them for what is missing."
        elif draft is None:
            if has_figures(caller, conversation.turns):  # By now a small model has forgotten which were asked for.
                turn.remark = f"Your task: {shorten(task, _MAX_REMINDER_CHARS)}"
            if _goes_in_circles(conversation.turns):
                message = "the model kept making the same calls and getting the same results"
                raise TaskFailed("loop", message, "execution", tried=describe_steps(caller.steps))
        elif draft.question or steps_left == 1:
            return draft
        elif (
            (slip := verdicts(await check_output(caller, draft, values)))
            and slip not in slips
            and len(slips) < _MAX_SLIPS
        ):
            slips.append(slip)
            turn.remark = slip
        elif wants_critique:
            wants_critique, turn.remark = False, read_prompt("critique")
        else:
            return draft
    message = f"the task was not done after {role.max_steps} model calls"
    raise TaskFailed("too_many_steps", message, tried=describe_steps(caller.steps))


async def _act(caller: Caller, conversation: Conversation, turn: Turn, may_say_not_found: bool) -> Draft | None:
    schema = caller.attempt.assignment.spec.output_schema
    if not turn.calls:
        if answer := read_text(turn.text, schema):
            return answer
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
            if (given := call.args if call.name == GIVE_UP.name else as_give_up(call.args or {})) is not None:
                return read_give_up(given, describe_steps(caller.steps), may_say_so=may_say_not_found)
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
    irreversible = {each.info.name for each in caller.tools if each.info.effect == "irreversible"}

    async def use(call: Call) -> None:
        step = await caller.call(call.name, call.args or {})
        result = await caller.attempt.load(step.result)
        text = as_text(result) if step.error is None else f"Error: {step.error}"
        text = f"The call was made, so do not repeat it, but {step.lost}" if step.lost else text
        has_failed = step.error is not None or (step.name in COMMAND_TOOLS and result["exit_code"] != 0)
        note = _AFTER_FAILURE if has_failed else _AFTER_EFFECT if step.name in irreversible else _AFTER_RESULT
        if len(text) > max_chars:
            note = (
                f"\nCut after {text.count(chr(10), 0, max_chars)} whole lines, at {max_chars:,} of {len(text):,} "
                "characters. For the rest, ask for a later range or make the request narrower."
            )
        # A refusal is ours, or a person's, and so an instruction.
        call.answer = text if step.refused else as_data(text[:max_chars], tool=step.name) + note
        for name, blob in step.pictures.items():
            call.pictures[name] = await asyncio.to_thread(caller.attempt.blobs.get, blob)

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
    seen = [turn.exchanges for turn in turns[-max(_LOOP_PERIODS) * _LOOP_REPEATS :]]
    return any(seen[-period * _LOOP_REPEATS :] == seen[-period:] * _LOOP_REPEATS for period in _LOOP_PERIODS)
