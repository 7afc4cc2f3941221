"""Tasks that wait for a model that is overloaded or away. One of a goal's tasks keeps trying, for all of them."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import TaskRecord, Wait
from goalgraph_orchestrator.engine.states import WORKING
from goalgraph_orchestrator.engine.waits import resume, suspend
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.text import shorten

_MIN_PAUSE_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 30.0
_LOOK_ANYWAY_SECONDS = 300.0
"""The task that was trying may have been cancelled, or have gone to wait for a person."""
_MAX_REASON_CHARS = 300


def wait_for_model(graph: Graph, task: TaskRecord, failure: Failure, told_seconds: float, jitter: float) -> bool:
    """False once the model has been away for longer than its tasks wait."""
    assert failure.outage is not None
    model, patience = failure.outage.model, failure.outage.patience_seconds
    if task.outage_since is None:
        task.outage_since = graph.now
    waited = graph.now - task.outage_since
    if waited >= patience:
        return False
    prober = graph.tasks[graph.goal.probers.get(model, task.id)]
    if prober is task or prober.outage_since is None or prober.state not in WORKING:
        graph.goal.probers[model] = task.id
        pause = min(max(waited / 4, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)
    else:
        pause = _LOOK_ANYWAY_SECONDS
    until = graph.now + max(told_seconds, min(pause * (1 + jitter / 2), patience - waited))
    suspend(graph, task, Wait("model", task.id, model, until, reason=shorten(failure.message, _MAX_REASON_CHARS)))
    return True


def note_answer(graph: Graph, task: TaskRecord, model: str) -> None:
    """A model has answered this task. If the task was waiting for another, this one is its fallback."""
    was_waiting, task.outage_since = task.outage_since is not None, None
    back = [name for name, prober in graph.goal.probers.items() if name == model or (was_waiting and prober == task.id)]
    for name in back:
        del graph.goal.probers[name]
        for waiter in [graph.tasks[each.task] for each in graph.index.outages.values() if each.name == name]:
            waiter.outage_since = None
            resume(graph, waiter)
