"""Tracing an error in a batch to the goal that caused it."""

from collections.abc import Iterator
from contextlib import contextmanager

from goalgraph_orchestrator.errors import NeedsSideThread, StoreUnavailable, TooNew


class GoalAtFault(Exception):
    """The records or the rules of this goal raised the error."""

    def __init__(self, goal_id: str, error: Exception) -> None:
        super().__init__(goal_id)
        self.goal_id = goal_id
        self.error = error


@contextmanager
def blaming(goal_id: str) -> Iterator[None]:
    """Raise `GoalAtFault` in place of any error that this goal may have caused."""
    try:
        yield
    except TooNew as error:
        raise GoalAtFault(goal_id, error) from error
    except (StoreUnavailable, NeedsSideThread):
        raise
    except Exception as error:
        raise GoalAtFault(goal_id, error) from error
