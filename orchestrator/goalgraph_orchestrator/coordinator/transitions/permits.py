"""Before a call, its permit; after it, its journal entry."""

from goalgraph_orchestrator.coordinator.transitions import budget, effects
from goalgraph_orchestrator.coordinator.transitions.asking import ask_for_budget
from goalgraph_orchestrator.coordinator.transitions.authority import tools_of
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.records import AttemptRecord
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.contracts.protocol import Begin, Reply
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.prices import no_price

OK = Reply()
STALE = Reply(verdict="stale")


def live_attempt(graph: Graph, token: str) -> AttemptRecord | None:
    attempt = graph.attempts.get(token)
    return attempt if attempt is not None and attempt.outcome is None else None


def begin(graph: Graph, asked: Begin) -> Reply:
    if (attempt := live_attempt(graph, asked.token)) is None:
        return STALE
    if asked.index in attempt.recorded:
        return OK  # A copy of the request that was overtaken by the step itself.
    goal, task, call = graph.goal, graph.tasks[attempt.task], asked.call
    if asked.unpriced_model and budget.needs_price(goal.fixed_limits, graph.world.settings, goal.tenant):
        return Reply(
            verdict="refused", failure=Failure(code="no_price", message=no_price(asked.unpriced_model), fault="final")
        )
    budget.release(graph, attempt, asked.index)
    if call is not None:
        if call.tool not in tools_of(graph.tasks, task, graph.world.catalogue.roles.get(task.spec.role) or Role()):
            return Reply(
                verdict="refused",
                failure=Failure(code="tool_unavailable", message=f"the task may not call {call.tool}"),
            )
        if reply := effects.obstacle(graph, task, call):
            return reply
    if short := budget.exceeded(graph, asked.reserve, with_reservations=False):
        ask_for_budget(graph, task, *short)
        return Reply(verdict="paused")
    if budget.exceeded(graph, asked.reserve, with_reservations=True):
        return Reply(verdict="wait")
    budget.reserve(graph, attempt, asked.index, asked.reserve)
    if call is not None and call.effect in ("idempotent", "irreversible"):
        return Reply(key=effects.record_intent(graph, task, attempt, asked, call))
    return OK


def record(graph: Graph, token: str, step: Step) -> Reply:
    attempt, effect = graph.attempts.get(token), graph.effects.get(step.effect or "")
    if attempt is not None and effect is not None and effect.task == attempt.task:
        effects.record_outcome(graph, effect, step)
    if attempt is None or attempt.outcome is not None:
        return STALE
    if step.index not in attempt.recorded:
        task = graph.tasks[attempt.task]
        attempt.recorded.append(step.index)
        task.steps += 1
        if step.kind == "tool" and step.error is None and step.name not in task.called:
            task.called = [*task.called, step.name]
        # An outcome that the ledger or a reconcile function gave had no permit: its call was charged before.
        is_paid = effect is not None and step.index not in attempt.reserved
        spent = budget.charge(graph, attempt, step.index, None if is_paid else step.usage)
        graph.save(attempt)
        graph.outbox.rows.steps.append((task.id, task.round, step.model_copy(update={"usage": spent})))
        if task.kind != "tool" or step.refused:
            graph.emit("step.refused" if step.refused else "step.recorded", task.id, kind=step.kind, name=step.name)
    return OK
