"""The one way in for what an attempt sends. Each message carries the steps that are to be recorded before it."""

from goalgraph_orchestrator.engine.attempts import live_attempt
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.ledger.outcomes import note_still_running
from goalgraph_orchestrator.engine.permits import grant_permit, record
from goalgraph_orchestrator.engine.reports import finish
from goalgraph_shared.contracts.protocol import (
    OK,
    STALE,
    Alone,
    AttemptMessage,
    Finish,
    PermitRequest,
    Reply,
    StillRunning,
)


def concerns_ledger(message: AttemptMessage) -> bool:
    """The ledger hears of a call even after its goal has ended."""
    if isinstance(message, Finish) and message.report.deferral is not None:
        return True
    return isinstance(message, StillRunning) or any(step.effect for step in message.steps)


def receive(graph: Graph, message: AttemptMessage, changes: str | None = None) -> Reply:
    """`changes` is the task's base with the layer of a report on top, if the message has one."""
    for step in message.steps:
        record(graph, message.token, step)
    if isinstance(message, Finish):
        return finish(graph, message.token, message.report, changes)
    if isinstance(message, PermitRequest):
        return grant_permit(graph, message)
    if isinstance(message, StillRunning):
        note_still_running(graph, message)
    attempt = live_attempt(graph, message.token)
    if attempt is None:
        return STALE
    if isinstance(message, Alone):
        attempt.is_alone = True
        graph.save(attempt)
    return OK
