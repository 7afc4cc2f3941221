"""Running part of an ended goal again."""

from goalgraph.operations.calls import Operation, fetch, path_of
from goalgraph_shared.contracts.views import GoalView


def retry(goal_id: str) -> Operation[GoalView]:
    """Run the failed tasks and their dependants, and nothing else."""
    return fetch(GoalView, "POST", path_of("goals", goal_id, "retry"))
