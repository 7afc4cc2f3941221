"""`status`, `watch`, `list` and `cancel`."""

from goalgraph.cli.arguments import pairs
from goalgraph.cli.drawing import Notation, draw
from goalgraph.cli.following import report, see_through
from goalgraph.cli.output import Json, counted, one_line, say, say_json, say_table
from goalgraph.cli.progress import no_worker
from goalgraph.client import Client
from goalgraph.operations.calls import fetch_all, path_of
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.views import GoalState, TaskView

_MAX_TASKS_SHOWN = 100


def status(id: str, /, *, graph: bool = False, format: Notation | None = None, as_json: Json = False) -> None:
    """Show a goal and its tasks.

    Args:
        id: The goal.
        graph: Print the task graph instead.
        format: The graph's notation. Default: mermaid.
    """
    client = Client()
    if graph or format:
        drawing = draw(client.tasks(id), format or "mermaid")
        if as_json:
            say_json({"format": format or "mermaid", "graph": drawing})
        else:
            say(drawing)
        return
    goal = client.get(id)
    if as_json:
        say_json(goal)
        return
    say(f"{goal.id}  {goal.state}  {goal.seconds:.1f} s  {_spent(goal.usage)}")
    for line in (goal.goal and one_line(goal.goal, 200), goal.reason and f"{goal.reason.code}: {goal.reason.message}"):
        if line:
            say(line)
    if goal.roles_without_workers:
        say(no_worker(goal))
    for role, usage in goal.usage_by_role.items():
        say(f"  {role}: {_spent(usage)}")
    tasks = client._run(fetch_all(TaskView, path_of("goals", id, "tasks"), _MAX_TASKS_SHOWN))
    say("")
    say_table(("TASK", "ROLE", "STATE", "ATTEMPTS", "TOKENS", "CHECKS", "NEEDS"), map(_task_row, tasks))
    if sum(goal.progress.values()) > len(tasks):
        say("In all: " + ", ".join(f"{count:,} {state}" for state, count in goal.progress.items()))


def watch(id: str, /, *, as_json: Json = False) -> int:
    """Follow a goal until it ends.

    Args:
        id: The goal.
    """
    client = Client()
    return report(see_through(client, client.get(id).id), as_json)


def list_goals(
    *, state: GoalState | None = None, label: list[str] | None = None, limit: int = 50, as_json: Json = False
) -> None:
    """List goals, newest first.

    Args:
        state: Only goals in this state.
        label: Only goals with this label, as NAME=VALUE.
        limit: How many at most.
    """
    goals = Client().list(state=state, labels=pairs("--label", label or []), limit=limit)
    if as_json:
        say_json({"items": goals, "next": None})
        return
    say_table(
        ("ID", "STATE", "TASKS", "SUBMITTED", "GOAL"),
        (
            (
                goal.id,
                goal.state,
                f"{goal.progress.get('succeeded', 0)}/{sum(goal.progress.values())}",
                f"{goal.created_at.astimezone():%Y-%m-%d %H:%M}",
                one_line(goal.goal or ""),
            )
            for goal in goals
        ),
    )


def cancel(id: str, /, *, as_json: Json = False) -> None:
    """Stop a goal. What it has done so far stays readable.

    Args:
        id: The goal.
    """
    goal = Client().cancel(id)
    if as_json:
        say_json(goal)
    else:
        say(f"{goal.id} {goal.state}")


def _spent(usage: Usage) -> str:
    calls = f"{counted(usage.model_calls, 'model call')}, {counted(usage.tool_calls, 'tool call')}"
    return f"{usage.tokens:,} tokens, {calls}, ${usage.cost_usd:.4f}"


def _task_row(task: TaskView) -> tuple[object, ...]:
    passed = f"{sum(check.passed for check in task.checks)}/{len(task.checks)}" if task.checks else ""
    checks = "unchecked" if task.unchecked else passed
    return (
        task.id,
        task.role,
        "reused" if task.reused_from else task.state,
        task.attempts,
        task.usage.tokens,
        checks,
        one_line(", ".join(task.needs), 40),
    )
