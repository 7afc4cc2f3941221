"""`wait` tasks, and the goal's mailbox. A signal is taken by one wait of its name, oldest first."""

from datetime import UTC, datetime
from typing import Any

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import SignalRecord, TaskRecord, Wait
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.waits import suspend
from goalgraph_orchestrator.errors import Conflict
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import WaitSpec
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import MAX_PROBLEMS, InvalidInput, Problem

MAX_KEPT_SIGNALS = 1_000


def start_wait(graph: Graph, task: TaskRecord, spec: WaitSpec) -> None:
    """`spec` has its references filled in."""
    task.started_at = graph.now
    if spec.signal is None:
        since = task.waiting_since = task.waiting_since or graph.now
        until = datetime.fromisoformat(spec.until).timestamp() if spec.until else since + float(spec.seconds or 0)
        suspend(graph, task, Wait("time", task.id, until=until))
        return
    timeout_at = None if spec.timeout_seconds is None else graph.now + float(spec.timeout_seconds)
    suspend(graph, task, Wait("signal", task.id, spec.signal, timeout_at))
    for signal in _available(graph, task, spec.signal):
        if not (problems := _misfits(task, signal.payload)):
            _take(graph, task, signal)
            return
        warning = f"{task.id} passed over a signal {signal.name} that came early: {problems[0]}"
        graph.goal.warnings = [*graph.goal.warnings, warning][-MAX_PROBLEMS:]


def end_wait(graph: Graph, task: TaskRecord) -> None:
    """Its moment has come, or its signal has not."""
    assert task.wait is not None and task.wait.until is not None
    until = datetime.fromtimestamp(task.wait.until, UTC).isoformat()
    _succeed(graph, task, {"until": until} if task.wait.kind == "time" else {"received": False, "payload": None})


def send_signal(graph: Graph, name: str, payload: Any, by: str, idempotency_key: str | None = None) -> None:
    for sent in graph.signals.values() if idempotency_key else ():
        if (sent.idempotency_key, sent.name) == (idempotency_key, name):
            if sent.payload != payload:
                raise Conflict("the idempotency key belongs to a signal with another payload; use a new key")
            return
    if graph.has_ended:
        raise Conflict(f"the goal has ended ({graph.goal.state}), so nothing waits for a signal")
    taker = _taker(graph, name, payload)
    if taker is None and sum(each.task is None for each in graph.signals.values()) >= MAX_KEPT_SIGNALS:
        raise Conflict(f"the goal keeps {MAX_KEPT_SIGNALS:,} signals that no wait has taken, which is the limit")
    signal = SignalRecord(len(graph.signals) + 1, name, payload, idempotency_key)
    graph.save(signal)
    graph.emit("signal.received", taker.id if taker else None, name=name, by=by)
    if taker is not None:
        _take(graph, taker, signal)


def _taker(graph: Graph, name: str, payload: Any) -> TaskRecord | None:
    """The oldest wait that the payload fits. Raises if the plan has waits of this name, and it fits none."""
    waits = [each for each in graph.index.waits.values() if (each.kind, each.name) == ("signal", name)]
    waiting = sorted((graph.tasks[each.task] for each in waits), key=lambda task: (task.started_at, task.position))
    if taker := next((task for task in waiting if not _misfits(task, payload)), None):
        return taker
    planned = (task for task in graph.tasks.values() if task.spec.wait and task.spec.wait.signal == name)
    expecting = [*waiting, *(task for task in planned if task.state in OPEN)]
    if expecting and all(_misfits(task, payload) for task in expecting):
        raise InvalidInput(_misfits(expecting[0], payload))
    return None


def _available(graph: Graph, task: TaskRecord, name: str) -> list[SignalRecord]:
    """First what the task took before it was retried. A wait that was dropped gives its signal back."""
    found = [
        each
        for each in graph.signals.values()
        if each.name == name and (each.task in (None, task.id) or graph.tasks[str(each.task)].state == "dropped")
    ]
    return sorted(found, key=lambda each: (each.task != task.id, each.number))


def _misfits(task: TaskRecord, payload: Any) -> list[Problem]:
    return [] if task.spec.output_schema is None else mismatches(payload, task.spec.output_schema, ("payload",))


def _take(graph: Graph, task: TaskRecord, signal: SignalRecord) -> None:
    signal.task = task.id
    graph.save(signal)
    _succeed(graph, task, {"received": True, "payload": signal.payload})


def _succeed(graph: Graph, task: TaskRecord, output: dict[str, Any]) -> None:
    task.output, task.changes = Value(inline=output), task.base
    graph.move(task, "succeeded")
