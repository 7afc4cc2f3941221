"""Undoing effects once a goal's plan has come to its end, one at a time and latest first.

A plan that failed or was cancelled has all its effects undone. One that succeeded has those of its abandoned work
undone. The goal ends only after that, so nothing that follows it sees the world half restored.
"""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.ledger.descriptions import about_call
from goalgraph_orchestrator.engine.ledger.outcomes import wake_those_who_wait
from goalgraph_orchestrator.engine.ledger.unknown import settle_unknown
from goalgraph_orchestrator.engine.records import AttemptRecord, EffectRecord, TaskRecord
from goalgraph_orchestrator.engine.requests import ask
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.tasks import add_helper, reset
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.contracts.protocol import Reply, ToolCall
from goalgraph_shared.contracts.work import Step, Undo, describe_call

_NOTHING_TO_UNDO = Reply(status="declined")
_PERSONS_LAST_WORD = ("rejected", "request_expired", "unknown_effect")


def is_undoing(graph: Graph) -> bool:
    """The plan has ended, and the goal has not, because of effects that are still to be undone."""
    if graph.root.state in OPEN:
        return False
    return graph.goal.undo_task is not None or _next_to_undo(graph) is not None


def advance_undoing(graph: Graph) -> None:
    goal = graph.goal
    if graph.has_ended or graph.root.state in OPEN:
        return
    if goal.undo_task is not None:
        task = graph.tasks[goal.undo_task]
        if task.state in OPEN or _put_failure_to_person(graph, task):
            return
        _conclude(graph, task)
    if effect := _next_to_undo(graph):
        task = add_helper(graph, graph.root, "undo", role=effect.role, tool=effect.tool, on_failure="continue")
        task.undoes = effect.key
        goal.undo_task = task.id


def _next_to_undo(graph: Graph) -> EffectRecord | None:
    if not graph.brief.undo or graph.goal.keeps_effects:
        return None
    has_succeeded = graph.root.state == "succeeded"
    due = (effect for effect in graph.ledger.undoable() if effect.is_abandoned or not has_succeeded)
    return max(due, key=lambda effect: effect.position, default=None)


def _put_failure_to_person(graph: Graph, task: TaskRecord) -> bool:
    """Returns False if there is nothing to ask, or no one."""
    failure = task.launch.failure
    if task.state != "failed" or failure is None or not effect_of(graph, task).may_stand:
        return False
    if graph.brief.unattended or failure.code in _PERSONS_LAST_WORD:
        return False
    effect = effect_of(graph, task)
    message = (
        f"A call of {effect.tool} could not be undone: {failure.message}. "
        "Approve to try again, answer if you have undone it yourself, or reject to leave it standing."
    )
    detail = about_call(graph, task.spec.role, effect.tool)
    detail |= {"key": effect.key, "failures": [failure.model_dump(mode="json")]}
    reset(graph, task)
    ask(graph, task, "undo", f"undo {effect.key}", message, detail, effect.args)
    return True


def _conclude(graph: Graph, task: TaskRecord) -> None:
    graph.goal.undo_task = None
    effect = effect_of(graph, task)
    if not effect.may_stand or task.state == "succeeded":
        return
    effect.is_left_standing = True
    graph.save(effect)
    graph.emit("effect.left_standing", effect.task, tool=effect.tool, key=effect.key)
    verb = "still stands" if effect.state == "done" else "may still stand"
    graph.warn(
        f"{describe_call(effect.tool, effect.args.inline)} {verb}, because {_why_not_undone(task.launch.failure)}"
    )


def _why_not_undone(failure: Failure | None) -> str:
    if failure is None:
        return "its undo was stopped"
    return f"it was not undone: {failure.message}"


def effect_of(graph: Graph, undo_task: TaskRecord) -> EffectRecord:
    return graph.effects[str(undo_task.undoes)]


def undo_for(graph: Graph, task: TaskRecord) -> Undo:
    """Gives what the worker needs to undo the effect."""
    effect = effect_of(graph, task)
    return Undo(key=effect.key, args=effect.args, outcome=effect.outcome if effect.state == "done" else None)


def permit_undo(graph: Graph, attempt: AttemptRecord, call: ToolCall) -> Reply:
    """An effect that is unknown is settled first. An undo takes nothing from the budget, which may well be spent."""
    task = graph.tasks[attempt.task]
    effect = effect_of(graph, task)
    if effect.state == "unknown":
        effect.outcome = None  # A timeout is no word on what became of the call.
        graph.save(effect)
        return settle_unknown(graph, task, effect, call) or _NOTHING_TO_UNDO
    if effect.state != "done":
        return _NOTHING_TO_UNDO
    if attempt.token not in effect.open_undos:
        effect.open_undos = [*effect.open_undos, attempt.token]
        graph.save(effect)
    return Reply(key=effect.key, step=effect.outcome)


def record_undo(graph: Graph, attempt: AttemptRecord, effect: EffectRecord, step: Step) -> None:
    if attempt.token not in effect.open_undos:
        return
    if step.error is None:
        mark_undone(graph, effect)
    elif not step.crashed:
        # The undo has said that it did nothing.
        effect.open_undos = [token for token in effect.open_undos if token != attempt.token]
        graph.save(effect)


def mark_undone(graph: Graph, effect: EffectRecord) -> None:
    effect.state = "undone"
    effect.open_undos = []
    effect.is_left_standing = False
    graph.save(effect)
    graph.emit("effect.undone", effect.task, tool=effect.tool, key=effect.key)
    wake_those_who_wait(graph, effect)


def tasks_with_undone_work(graph: Graph) -> set[str]:
    """Gives the tasks whose outputs speak of effects that are gone, or may be."""
    return {effect.task for effect in graph.effects.values() if effect.may_be_undone and not effect.is_abandoned}
