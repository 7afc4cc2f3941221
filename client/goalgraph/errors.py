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
    """`wait` ended without a result. This class itself is raised when the timeout passes."""

    def __init__(self, goal: "GoalView", why: str | None = None) -> None:
        if not why and goal.reason is not None:
            why = goal.reason.message
        message = f"goal {goal.id} is {goal.state}"
        if why:
            message += f": {why}"
        super().__init__(message)
        self.goal = goal


class GoalFailed(GoalNotSucceeded):
    """The goal failed or was cancelled, or the `result_type` does not accept its result."""


class GoalWaiting(GoalNotSucceeded):
    """The goal waits for a person."""
