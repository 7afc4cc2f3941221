"""Each call of a model or a tool gets a permit before it is made, and is recorded as a step after it."""

from goalgraph_orchestrator.engine import budget, effects
from goalgraph_orchestrator.engine.attempts import live_attempt
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.outages import note_answer
from goalgraph_orchestrator.engine.permissions import tools_of
from goalgraph_orchestrator.engine.records import AttemptRecord, TaskRecord
from goalgraph_orchestrator.engine.requests import ask_for_budget
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.contracts.protocol import OK, PAUSED, STALE, PermitRequest, Reply
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.settings.prices import no_price


def grant_permit(graph: Graph, asked: PermitRequest) -> Reply:
    reply = _grant(graph, asked)
    if asked.call is not None and reply.status in ("ok", "recorded", "reconcile"):
        task = graph.tasks[graph.attempts[asked.token].task]
        if (arguments := effects.amendment(graph, task, asked.call)) is not None:
            return reply.model_copy(update={"arguments": arguments})
    return reply


def _grant(graph: Graph, asked: PermitRequest) -> Reply:
    attempt = live_attempt(graph, asked.token)
    if attempt is None:
        return STALE
    if asked.index in attempt.recorded:
        return OK  # This is a copy of the request, which the step itself has overtaken.
    task = graph.tasks[attempt.task]
    call = asked.call
    if failure := _reason_to_refuse(graph, task, asked):
        return Reply(status="refused", failure=failure)
    effect = graph.effects.get(call.key(graph.goal.id, task.id)) if call else None
    if effect is not None and (effect.token, effect.index) == (attempt.token, asked.index) and effect.state != "open":
        budget.charge(graph, attempt, asked.index, None)  # A copy of the request, overtaken by the call's callback.
    budget.release(graph, attempt, asked.index)
    if call is not None and (reply := effects.obstacle(graph, task, call)):
        return reply
    if reply := _lack_of_budget(graph, task, asked):
        return reply
    budget.reserve(graph, attempt, asked.index, asked.reserve)
    if call is not None and (call.effect in effects.CHANGING or call.is_polled or effect is not None):
        return Reply(key=effects.record_intent(graph, task, attempt, asked, call))
    return OK


def _reason_to_refuse(graph: Graph, task: TaskRecord, asked: PermitRequest) -> Failure | None:
    goal = graph.goal
    if asked.unpriced_model and budget.needs_price(goal.fixed_limits, graph.world.settings, goal.tenant):
        return Failure(code="no_price", message=no_price(asked.unpriced_model), fault="final")
    if asked.call is not None and asked.call.tool not in tools_of(graph.tasks, task, graph.role_of(task)):
        return Failure(code="tool_unavailable", message=f"the task may not call {asked.call.tool}")
    return None


def _lack_of_budget(graph: Graph, task: TaskRecord, asked: PermitRequest) -> Reply | None:
    overrun = budget.overrun_by(graph, asked.reserve, with_reservations=False)
    if overrun is None:
        if budget.overrun_by(graph, asked.reserve, with_reservations=True):
            return Reply(status="budget_held")
        return None
    if asked.can_do_with_less:
        return Reply(status="too_costly")
    if task.is_look:
        # The work is finished, so it is given out with a caveat and does not wait for a person.
        message = f"the budget's {overrun.limit} did not cover it"
        return Reply(status="refused", failure=Failure(code="budget_exhausted", message=message, fault="final"))
    for_fan_out = budget.room_for_rest_of_fan_out(graph, task, overrun)
    ask_for_budget(graph, task, overrun.limit, overrun.needed, for_fan_out)
    return PAUSED


def record(graph: Graph, token: str, step: Step) -> None:
    """The outcome of an effect enters the ledger even if its attempt is over. Only a live attempt has a journal."""
    attempt = graph.attempts.get(token)
    if attempt is None:
        return
    effect = graph.effects.get(step.effect or "")
    if effect is not None and effect.task == attempt.task:
        effects.record_outcome(graph, effect, step)
    if attempt.outcome is None and step.index not in attempt.recorded:
        # An outcome that the ledger or a reconcile function gave had no permit, and its call was charged before.
        is_paid = effect is not None and step.index not in attempt.reserved
        _add_to_journal(graph, attempt, step, is_paid=is_paid)


def _add_to_journal(graph: Graph, attempt: AttemptRecord, step: Step, *, is_paid: bool) -> None:
    task = graph.tasks[attempt.task]
    attempt.recorded.append(step.index)
    task.work.steps += 1
    if step.kind == "model":
        note_answer(graph, task, step.name)
    elif step.error is None and step.name not in task.work.called:
        task.work.called = [*task.work.called, step.name]
    spent = budget.charge(graph, attempt, step.index, None if is_paid else step.usage)
    graph.save(attempt)
    graph.outbox.rows.steps.append((task.id, task.round, step.model_copy(update={"usage": spent})))
    if step.refused:
        graph.emit("step.refused", task.id, kind=step.kind, name=step.name)
    elif task.kind != "tool":
        graph.emit("step.recorded", task.id, kind=step.kind, name=step.name)
