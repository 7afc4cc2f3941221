"""What the client raises, besides `InvalidInput`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from goalgraph_shared.contracts.views import GoalView


class GoalgraphError(Exception):
    """The base of the client's errors."""


class Unreachable(GoalgraphError):
    """The service cannot be reached, or cannot work just now."""


class ApiError(GoalgraphError):
    """The service refused the request."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class GoalNotSucceeded(GoalgraphError):
    """`wait` ended without a result. Raised as such when its timeout passes."""

    def __init__(self, goal: "GoalView", why: str | None = None) -> None:
        why = why or (goal.reason.message if goal.reason else None)
        super().__init__(f"goal {goal.id} is {goal.state}" + (f": {why}" if why else ""))
        self.goal = goal


class GoalFailed(GoalNotSucceeded):
    """The goal failed or was cancelled, or the `result_type` does not accept its result."""


class GoalWaiting(GoalNotSucceeded):
    """The goal waits for a person."""
