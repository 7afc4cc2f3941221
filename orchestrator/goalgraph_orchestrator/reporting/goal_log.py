"""The coordinator's log lines and spans: few, and without users' or models' text."""

from collections.abc import Sequence

import structlog

from goalgraph_orchestrator.coordinator.batch import Committed
from goalgraph_orchestrator.engine.records import EventRecord, GoalRecord
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES
from goalgraph_shared.process import tracing

log = structlog.get_logger()

_ENDINGS = {f"goal.{state}": state for state in ENDED_GOAL_STATES}


def ending_of(event: EventRecord) -> str | None:
    """The state in which this event ends its goal, if it does."""
    return _ENDINGS.get(event.type)


def log_commit(committed: Sequence[Committed]) -> None:
    for each in committed:
        goal = each.goal
        for event in each.outbox.rows.events:
            if event.type == "lease.expired":
                attempt = each.graph.tasks[str(event.task)].attempts
                log.warning("a lease expired", goal=goal.id, task=event.task, attempt=attempt, **event.data)
            elif event.type == "goal.waiting":
                log.info("the goal waits for a person", goal=goal.id, tenant=goal.tenant, code=event.data.get("code"))
            elif state := ending_of(event):
                _log_ending(goal, event, state)


def _log_ending(goal: GoalRecord, event: EventRecord, state: str) -> None:
    code = event.data.get("code")
    log.info("the goal ended", goal=goal.id, tenant=goal.tenant, state=state, code=code)
    failure_code = code if state == "failed" else None
    facts = {"tenant": goal.tenant, "state": state, "replans": goal.replans, **goal.usage.model_dump()}
    tracing.record_goal(goal.id, goal.created_at, event.at, failure_code, facts)
