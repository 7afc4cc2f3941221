"""Acting on the ruling about a call that asks for a permit, and recording the intent to make it."""

from dataclasses import replace
from itertools import count
from typing import Any

from goalgraph_orchestrator.engine.exposure import author_of
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.ledger.approvals import amendment, missing_approval
from goalgraph_orchestrator.engine.ledger.rules import Chooser, Ruling, rule_on
from goalgraph_orchestrator.engine.ledger.unknown import is_awaited, settle_unknown, wait_for_call
from goalgraph_orchestrator.engine.permissions import tool_facts
from goalgraph_orchestrator.engine.records import AttemptRecord, EffectRecord, TaskRecord, Wait
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.tasks import end_attempt
from goalgraph_orchestrator.engine.waits import suspend
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.protocol import OK, PAUSED, Reply, ToolCall
from goalgraph_shared.contracts.roles import CHANGING
from goalgraph_shared.jsondata import digest

_YIELD_SECONDS = 0.5


def obstacle(graph: Graph, task: TaskRecord, call: ToolCall) -> Reply | None:
    """Says why the call cannot simply be made: it has been made, may have been, or needs a person."""
    ruling = _ruling(graph, task, call)
    if ruling.kind == "take_over":
        [effect] = ruling.effects
        _take_over(graph, task, call, effect)
        if effect.state == "open":
            return None  # The intent is this attempt's own, and its request has come twice.
        if reply := _earlier_outcome(graph, task, call, effect):
            return reply
        # The entry has proved not to have happened, or is safe to repeat. Others may still stand in the call's way.
        ruling = _ruling(graph, task, call)
    if ruling.kind == "take_over" and ruling.effects[0].is_irreversible:
        return obstacle(graph, task, call)
    return _obstacle_to_sending(graph, task, call, ruling)


def _ruling(graph: Graph, task: TaskRecord, call: ToolCall) -> Ruling:
    caller = Chooser(task.id, call.key(graph.goal.id, task.id), task.round, _is_models_choice(graph, task))
    return rule_on(graph.ledger, caller, call, lambda name: name in graph.tasks and graph.tasks[name].state in OPEN)


def _is_models_choice(graph: Graph, task: TaskRecord) -> bool:
    return task.kind == "agent" or author_of(graph, task).is_model


def _take_over(graph: Graph, task: TaskRecord, call: ToolCall, effect: EffectRecord) -> None:
    place = call.key(graph.goal.id, task.id)
    if effect.place == place and not effect.is_abandoned and not effect.is_of_earlier_round:
        return
    graph.emit("effect.taken_over", task.id, tool=effect.tool, key=effect.key, made_by=effect.task)
    if effect.is_abandoned or effect.task != task.id:
        effect.predates_correction = False
    effect.task = task.id
    effect.place = place
    effect.is_models = _is_models_choice(graph, task)
    effect.is_abandoned = False
    effect.is_of_earlier_round = False
    if effect.state == "unknown":
        effect.outcome = None  # The timeout of an earlier round is no answer to this one.
    graph.save(effect)


def _earlier_outcome(graph: Graph, task: TaskRecord, call: ToolCall, effect: EffectRecord) -> Reply | None:
    """Gives None if the call is to be sent again."""
    reply: Reply | None
    if effect.outcome is not None and not effect.open_undos:
        reply = Reply(status="recorded", key=effect.key, sending=effect.sending, step=effect.outcome)
    elif effect.is_irreversible or effect.polled_since is not None or effect.open_undos:
        reply = settle_unknown(graph, task, effect, call)
    elif effect.has_undo and is_awaited(graph, effect):
        # A sending that ran beside the next one could take effect after the undo.
        wait_for_call(graph, task, effect)
        return PAUSED
    else:
        return None
    if reply is None or reply is PAUSED:
        return reply
    return reply.model_copy(update={"arguments": _amended_arguments(effect, call)})


def _amended_arguments(effect: EffectRecord, call: ToolCall) -> dict[str, Any] | None:
    """Gives the arguments that were really sent, if a person put them in place of this call's."""
    is_amended = bool(effect.digests) and effect.digests[0] not in call.digests
    if is_amended and isinstance(effect.args.inline, dict):
        return effect.args.inline
    return None


def _obstacle_to_sending(graph: Graph, task: TaskRecord, call: ToolCall, ruling: Ruling) -> Reply | None:
    if graph.is_steered and call.effect in CHANGING:
        suspend(graph, task, Wait("revision", task.id))
        return PAUSED
    if ruling.kind == "wait":
        wait_for_call(graph, task, ruling.effects[0])
        return PAUSED
    if ruling.kind == "replace" and _others_may_take_over(graph, task):
        # What looks replaced may only have moved, as in a list that was reordered, so the others go first.
        task.work.has_yielded = True
        end_attempt(graph, task, "paused")
        graph.move(task, "delayed", due_at=graph.now + _YIELD_SECONDS, reason="other calls of its tool go first")
        return PAUSED
    return missing_approval(graph, task, call, ruling, _key_for(graph, task, call))


def _others_may_take_over(graph: Graph, task: TaskRecord) -> bool:
    if task.kind != "tool":
        return False
    same_tool = (other for other in graph.tasks.values() if other.spec.tool == task.spec.tool and other is not task)
    return any(other.state in ("preparing", "ready", "running") and not other.work.has_yielded for other in same_tool)


def _key_for(graph: Graph, task: TaskRecord, call: ToolCall) -> str:
    """A call that is sent again keeps its key. Where its place has had a call that happened, it gets a new one."""
    place = call.key(graph.goal.id, task.id)
    for effect in graph.ledger.at_place(place):
        if _can_be_sent_again(effect, task):
            return effect.key
    if place not in graph.effects:
        return place
    numbered = (digest([place, number])[:32] for number in count(2))
    return next(key for key in numbered if key not in graph.effects)


def _can_be_sent_again(effect: EffectRecord, task: TaskRecord) -> bool:
    if effect.state == "open":
        return effect.token == task.token
    if effect.may_be_undone:
        return False
    return not effect.is_irreversible or not effect.may_stand


def record_intent(graph: Graph, attempt: AttemptRecord, index: int, call: ToolCall) -> Reply:
    """Gives the permit. A call that changes nothing has no entry, unless it is polled or has been deferred before."""
    task = graph.tasks[attempt.task]
    key = _key_for(graph, task, call)
    earlier = graph.effects.get(key)
    amended = amendment(graph, call, key)
    if call.effect not in CHANGING and not call.is_polled and earlier is None:
        return OK.model_copy(update={"arguments": amended})
    effect = EffectRecord(
        key=key,
        tool=call.tool,
        args=call.args,
        is_irreversible=call.effect == "irreversible",
        created_at=graph.now,
        digests=call.digests,
        has_undo=call.has_undo,
        role=task.spec.role,
        task=task.id,
        place=call.key(graph.goal.id, task.id),
        is_models=_is_models_choice(graph, task),
        token=attempt.token,
        index=index,
        position=graph.ledger.last_position + 1,
        polled_since=graph.now if call.is_polled else None,
    )
    if amended is not None:
        defaults = tool_facts(graph.world.catalogue, task.spec.role, call.tool).get("defaults", {})
        effect.args = Value(inline=amended)
        effect.digests = list(dict.fromkeys([digest(defaults | amended), digest(amended), *call.digests]))
    if earlier is not None:
        effect = _as_next_sending(effect, earlier, is_idempotent=call.effect == "idempotent")
    graph.save(effect)
    return Reply(key=key, sending=effect.sending, arguments=amended)


def _as_next_sending(effect: EffectRecord, earlier: EffectRecord, *, is_idempotent: bool) -> EffectRecord:
    if earlier.state == "open":
        return earlier  # The request has come twice.
    was_cut_off = earlier.state == "unknown" or earlier.may_have_happened
    return replace(
        effect,
        created_at=earlier.created_at,
        digests=list(dict.fromkeys([*effect.digests, *earlier.digests])),
        sending=earlier.sending + 1,
        answered_sending=earlier.answered_sending if earlier.outcome is None else earlier.sending,
        may_have_happened=is_idempotent and was_cut_off,
    )
