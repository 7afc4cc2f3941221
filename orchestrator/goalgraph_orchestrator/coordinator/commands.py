"""What the coordinator can be asked to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from goalgraph_orchestrator.coordinator.transitions.creating import NewGoal
from goalgraph_orchestrator.coordinator.transitions.graph import Graph, Outbox
from goalgraph_orchestrator.records import GoalRecord
from goalgraph_shared.contracts.protocol import Claim


@dataclass(frozen=True)
class Change:
    """Apply a transition to one goal, under its lock. Its result is what the transition returns."""

    goal_id: str
    transition: Callable[[Graph], Any]
    tenant: str | None = None
    """If given, a goal of another tenant does not exist."""


Command = Change | NewGoal | Claim
"""A `NewGoal` gives the goal's id, and a `Claim` an assignment or None."""


@dataclass(frozen=True)
class Committed:
    """What one commit did to one goal. `graph` is valid only during the call that reports this."""

    graph: Graph
    outbox: Outbox

    @property
    def goal(self) -> GoalRecord:
        return self.graph.goal
