"""The goal's ledger of effects, and the approvals that guard tool calls."""

from typing import Any

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import tool_facts
from goalgraph_orchestrator.engine.records import AttemptRecord, EffectRecord, RequestRecord, TaskRecord, Wait
from goalgraph_orchestrator.engine.requests import ask, latest_request
from goalgraph_orchestrator.engine.tasks import close_request
from goalgraph_orchestrator.engine.waits import resume, suspend
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.protocol import PAUSED, PermitRequest, Reply, ToolCall
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.jsondata import digest

CHANGING = ("idempotent", "irreversible")


def obstacle(graph: Graph, task: TaskRecord, call: ToolCall) -> Reply | None:
    """Why the call cannot simply be made: it has been made, may have been, or needs a person."""
    key = call.key(graph.goal.id, task.id)
    effect = graph.effects.get(key)
    if effect is not None and effect.state == "open":
        return None  # This attempt's own intent: its request came twice.
    if (
        effect is not None
        and effect.outcome is not None
        and (_is_final(effect, call) or effect.callback_round == task.round)
    ):
        return Reply(status="recorded", key=key, step=effect.outcome)
    if effect is not None and effect.state == "unknown" and effect.polled_since is not None:
        return Reply(status="poll", key=key)
    if graph.is_steered and call.effect in CHANGING:
        suspend(graph, task, Wait("revision", task.id))
        return PAUSED
    if effect is not None and effect.state == "unknown" and effect.is_irreversible:
        if call.reconcile == "possible":
            return Reply(status="reconcile", key=key)
        if call.reconcile is None:
            how = "was cut off" if effect.callback_round is None else "has not called back"
            message = (
                f"A call of {call.tool} {how}, and may or may not have taken effect. If it did, answer "
                "with its result. If it did not, approve, and it will be made. Reject to fail the task."
            )
            ask(graph, task, "effect", f"effect {key}", message, _about(graph, task, call) | {"key": key}, call.args)
            return PAUSED
    return _missing_approval(graph, task, call, key)


def _is_final(effect: EffectRecord, call: ToolCall) -> bool:
    return effect.is_irreversible or (effect.state == "done" and call.effect in CHANGING)


def _subject(call: ToolCall, key: str) -> str:
    return f"call {digest([key, call.definition])}"


def amendment(graph: Graph, task: TaskRecord, call: ToolCall) -> dict[str, Any] | None:
    """The arguments that the person who approved the call put in place of its own."""
    request = latest_request(graph, _subject(call, call.key(graph.goal.id, task.id))) if graph.requests else None
    return request.detail.get("arguments") if request else None


def _missing_approval(graph: Graph, task: TaskRecord, call: ToolCall, key: str) -> Reply | None:
    subject = _subject(call, key)
    if (request := latest_request(graph, subject)) and request.state == "approved":
        return None
    if request is not None and is_declined(request):
        return Reply(status="declined", note=request.note)
    rejected = graph.goal.rejected.get(call.tool)
    if rejected and call.args_digest in rejected:
        message = f"a person has rejected this very call of {call.tool}"
        return Reply(status="refused", failure=Failure(code="rejected", message=message, fault="final"))
    replaces = _replaces_an_effect(graph, task, call.tool, key)
    if call.is_repeat:
        why = "the task has already made this very call, and that cannot be undone"
    elif replaces:
        why = "the work that this replaces has already called this tool, and that cannot be undone"
    elif call.approval:
        why = "the tool asks for approval"
    elif rejected is not None:
        why = "an earlier use of this tool was rejected"
    else:
        return None
    detail = _about(graph, task, call) | {"why": why, "args_digest": call.args_digest}
    if task.kind == "agent" and (call.is_repeat or replaces):
        detail["repeat"] = True
    ask(graph, task, "tool_call", subject, f"A call of {call.tool} needs approval: {why}.", detail, call.args)
    return PAUSED


def _about(graph: Graph, task: TaskRecord, call: ToolCall) -> dict[str, Any]:
    return {"tool": call.tool, **tool_facts(graph.world.catalogue, task.spec.role, call.tool), "effect": call.effect}


def is_declined(request: RequestRecord) -> bool:
    """Saying no to an agent's repeated call means that it has been done, and not that the task is wrong."""
    return request.state == "rejected" and "repeat" in request.detail


def _replaces_an_effect(graph: Graph, task: TaskRecord, tool: str, key: str) -> bool:
    return any(
        effect.key != key and effect.state != "absent" and (effect.task == task.id or task.revision > effect.revision)
        for effect in map(graph.effects.__getitem__, graph.abandoned_effects.get(tool, ()))
    )


def record_intent(graph: Graph, task: TaskRecord, attempt: AttemptRecord, begin: PermitRequest, call: ToolCall) -> str:
    key = call.key(graph.goal.id, task.id)
    earlier, amended = graph.effects.get(key), amendment(graph, task, call)
    # An irreversible call gets here again only once it is known not to have happened.
    is_repeat = earlier is not None and (earlier.state == "unknown" or earlier.may_have_happened)
    graph.save(
        EffectRecord(
            key=key,
            task=task.id,
            tool=call.tool,
            args=call.args if amended is None else Value(inline=amended),
            is_irreversible=call.effect == "irreversible",
            state="open",
            token=attempt.token,
            index=begin.index,
            revision=graph.goal.revision,
            created_at=earlier.created_at if earlier else graph.now,
            may_have_happened=is_repeat and call.effect == "idempotent",
            polled_since=graph.now if call.is_polled else None,
        )
    )
    return key


def record_outcome(graph: Graph, effect: EffectRecord, step: Step) -> None:
    """Always accepted, even from a stale attempt. It ends the wait for it, and any request about it."""
    if effect.outcome is not None:
        return
    effect.state, effect.outcome = "done" if step.error is None else "failed", step
    graph.save(effect)
    graph.emit(f"effect.{effect.state}", effect.task, tool=effect.tool, key=effect.key)
    if (request := latest_request(graph, f"effect {effect.key}")) and request.state == "open":
        close_request(graph, request, "withdrawn")
        resume(graph, graph.tasks[effect.task])
    elif (wait := graph.index.waits.get(effect.task)) and wait.key == effect.key:
        resume(graph, graph.tasks[effect.task])
