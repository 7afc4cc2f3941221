"""Running part of a goal again."""

from typing import Any

from goalgraph.operations.calls import Operation, fetch, path_of
from goalgraph_shared.contracts.views import GoalView


def retry(
    goal_id: str, *, from_task: str | None = None, note: str | None = None, output: Any = ...
) -> Operation[GoalView]:
    """Run the failed tasks and their dependants or, with `from_task`, roll back to before that task.

    The task's model sees `note`. With `output`, that is the task's output, and only its dependants run.
    """
    body = {"from_task": from_task, "note": note} | ({} if output is ... else {"output": output})
    return fetch(GoalView, "POST", path_of("goals", goal_id, "retry"), body)
