"""Tasks that wait for a model that is overloaded or away. One of a goal's tasks keeps trying, for all of them."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import TaskRecord, Wait
from goalgraph_orchestrator.engine.states import WORKING
from goalgraph_orchestrator.engine.waits import resume, suspend
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.text import shorten

_MIN_PAUSE_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 30.0
_TRY_ANYWAY_SECONDS = 300.0
"""The other tasks try this often, since the one that was trying may have been cancelled or wait for a person."""
_MAX_REASON_CHARS = 300


def wait_for_model(graph: Graph, task: TaskRecord, failure: Failure, told_seconds: float, jitter: float) -> bool:
    """Returns False, and does not wait, once the model has been away for longer than its tasks wait."""
    assert failure.outage is not None
    model = failure.outage.model
    if task.work.outage_since is None:
        task.work.outage_since = graph.now
    waited = graph.now - task.work.outage_since
    patience_left = failure.outage.patience_seconds - waited
    if patience_left <= 0:
        return False
    if _is_probed_by_another(graph, task, model):
        pause = _TRY_ANYWAY_SECONDS
    else:
        graph.goal.probers[model] = task.id
        pause = min(max(waited / 4, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)
    pause = min(pause * (1 + jitter / 2), patience_left)
    until = graph.now + max(told_seconds, pause)
    suspend(graph, task, Wait("model", task.id, model, until, reason=shorten(failure.message, _MAX_REASON_CHARS)))
    return True


def _is_probed_by_another(graph: Graph, task: TaskRecord, model: str) -> bool:
    prober = graph.tasks[graph.goal.probers.get(model, task.id)]
    return prober is not task and prober.work.outage_since is not None and prober.state in WORKING


def note_answer(graph: Graph, task: TaskRecord, model: str) -> None:
    """A model has answered this task, so the tasks that wait for that model go on."""
    was_waiting = task.work.outage_since is not None
    task.work.outage_since = None
    for away, prober in list(graph.goal.probers.items()):
        # If the task was probing another model, the one that answered is its fallback, and serves the others too.
        if away == model or (was_waiting and prober == task.id):
            _end_outage(graph, away)


def _end_outage(graph: Graph, model: str) -> None:
    del graph.goal.probers[model]
    waiters = [graph.tasks[wait.task] for wait in graph.index.outages.values() if wait.name == model]
    for waiter in waiters:
        waiter.work.outage_since = None
        resume(graph, waiter)
