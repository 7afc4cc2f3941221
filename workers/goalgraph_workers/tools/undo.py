"""The task that undoes one effect, with the function that its tool names."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import TaskFailed, Value
from goalgraph_shared.contracts.protocol import Reply, ToolCall
from goalgraph_shared.contracts.work import Report, Step, Undo
from goalgraph_shared.jsondata import digest, encode
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.toolkit import signature_of
from goalgraph_workers.runtime.attempt import HandBack
from goalgraph_workers.tools import signatures
from goalgraph_workers.tools.calls import Caller, describe_for_ledger
from goalgraph_workers.tools.functions import UNDO_RESULT, Tool, arguments_taken_by
from goalgraph_workers.tools.toolbox import Unavailable


async def run_undo(caller: Caller, undo: Undo) -> Report:
    attempt = caller.attempt
    tool = _tool_of(caller)
    try:
        arguments = tool.parse(await attempt.load(undo.args))
    except InvalidInput as error:
        raise TaskFailed(
            "invalid_arguments", f"{tool.info.name} no longer takes the call's arguments: {error}"
        ) from None
    step = Step(
        index=attempt.journal.next_free_index(), kind="tool", name=tool.info.name, args=undo.args, usage=Usage()
    )
    reply = await _permit_once_settled(caller, tool, arguments, step)
    if reply.step is None:
        return Report(outcome="succeeded", output=Value(inline="There was nothing left to undo."))

    assert tool.undo is not None
    result = await attempt.load(reply.step.result)
    step.undoes = True
    key = digest([undo.key, "undo"])[:32]
    await caller.invoker.undo(tool.undo, _arguments_for(tool.undo, arguments, result), step, key)
    await attempt.record(step)
    if step.error is not None:
        raise TaskFailed("tool_error", f"the undo of {step.name} failed: {step.error}", "passing")
    return Report(outcome="succeeded", output=step.result)


def _tool_of(caller: Caller) -> Tool:
    assignment = caller.attempt.assignment
    try:
        # The role's constraints are left out, because they may have been tightened since the call was made.
        tool = caller.toolbox.get(str(assignment.spec.tool), assignment.role.model_copy(update={"arguments": {}}))
    except Unavailable as error:
        raise TaskFailed("tool_unavailable", str(error)) from None
    if tool.undo is None:
        raise TaskFailed("tool_unavailable", f"this worker's version of {tool.info.name} has no undo")
    return tool


async def _permit_once_settled(caller: Caller, tool: Tool, arguments: dict[str, Any], step: Step) -> Reply:
    """Whether an unknown call took effect is found out first, and another attempt goes on from there."""
    call: ToolCall = describe_for_ledger(tool, Value())
    permit = caller.attempt.permit(step.index)
    while True:
        reply = await permit.request(Usage(), call=call)
        step.effect = reply.key
        step.sending = reply.sending
        if reply.status == "poll":
            await caller.invoker.poll(tool, step)
        elif reply.status != "reconcile":
            return reply
        elif not await caller.invoker.reconcile(tool, arguments, step, call):
            continue
        await caller.attempt.record(step)
        raise HandBack


def _arguments_for(undo: Callable[..., Any], arguments: dict[str, Any], result: Any) -> dict[str, Any]:
    """An undo gets those of the call's arguments that it names, and the result as the type that it asks for."""
    parameters = signature_of(undo).parameters
    given = arguments_taken_by(undo, arguments | {UNDO_RESULT: result})
    if UNDO_RESULT in parameters:
        given[UNDO_RESULT] = _as_type(signatures.type_of(undo, parameters[UNDO_RESULT].annotation), result)
    return given


def _as_type(kind: Any, result: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_json(encode(result))
    except ValidationError as error:
        raise TaskFailed("invalid_arguments", f"the call's result does not fit its undo: {error}") from None
