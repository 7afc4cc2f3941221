"""The commands for a goal that exists: to look at it, to send it something, and to stop, retry or remove it."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from goalgraph.cli.connection import connect
from goalgraph.cli.diagram import Notation, draw
from goalgraph.cli.progress import report, see_through
from goalgraph.cli.terminal import Json, counted, json_or_text, moment, note, one_line, pairs, say, say_json, say_table
from goalgraph.cli.terminal import note as print_note
from goalgraph.cli.transcript import no_worker
from goalgraph.client import Client
from goalgraph.operations.calls import fetch_all, path_of
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.views import GoalState, GoalSummary, GoalView, TaskView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import printable, shorten

_MAX_TASKS_SHOWN = 100


def status(id: str, /, *, graph: bool = False, format: Notation | None = None, as_json: Json = False) -> None:
    """Show a goal and its tasks.

    Args:
        id: The goal.
        graph: Print the task graph instead.
        format: The graph's notation. Default: mermaid.
    """
    client = connect()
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
    for wait in goal.waits:
        say(f"{wait.task or 'The goal'} {wait}")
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
    client = connect()
    return report(see_through(client, client.get(id).id), as_json)


def list_goals(
    *,
    state: GoalState | None = None,
    label: list[str] | None = None,
    search: str | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: int = 50,
    as_json: Json = False,
) -> None:
    """List goals, newest first.

    Args:
        state: Only goals in this state.
        label: Only goals with this label, as NAME=VALUE.
        search: Only goals with all these words in their text or their labels.
        since: Only goals submitted from this date or moment on.
        until: Only goals submitted before it.
        limit: How many at most.
    """
    goals = connect().list(
        state=state,
        labels=pairs("--label", label or []),
        search=search,
        since=moment("--since", since),
        until=moment("--until", until),
        limit=limit,
    )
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
                one_line(goal.title),
            )
            for goal in goals
        ),
    )


def signal(
    id: str, name: str, payload: str | None = None, /, *, idempotency_key: str | None = None, as_json: Json = False
) -> None:
    """Send a signal to a goal. If no wait of this name has started, it is kept.

    Args:
        id: The goal.
        name: The signal.
        payload: JSON, or text.
        idempotency_key: Sending it again with this key does nothing.
    """
    data = None if payload is None else json_or_text(payload)
    if isinstance(data, str) and str(payload).lstrip().startswith(("{", "[")):
        raise InvalidInput("""the payload is not valid JSON; quote it for the shell, as in '{"order": "A17"}'""")
    goal = connect().signal(id, name, data, idempotency_key=idempotency_key)
    for wait in goal.waits:
        if wait.kind == "signal" and wait.name != name:  # A misspelt name is kept like any other.
            note(f"{wait.task} {wait}")
    confirm(goal, as_json)


def steer(id: str, text: str, /, *, as_json: Json = False) -> None:
    """Give a goal that is under way a new direction. The planner revises the plan, and finished work is kept.

    Args:
        id: The goal.
        text: What should be different, in words.
    """
    goal = connect().steer(id, text)
    for effect in goal.effects:
        note(f"effect so far: {effect.tool}({one_line(as_text(effect.args))}) by {effect.task}: {effect.state}")
    confirm(goal, as_json)


def cancel(id: str | None = None, /, *, label: list[str] | None = None, as_json: Json = False) -> None:
    """Stop a goal. What it has done so far stays readable.

    Args:
        id: The goal.
        label: Instead of one goal, every open one with this label, as NAME=VALUE.
    """
    client = connect()
    if id is not None and not label:
        confirm(client.cancel(id), as_json)
    else:
        # The newest first, so that none gets its turn because an older one with its concurrency key has gone.
        _confirm_all([client.cancel(each.id) for each in _labelled(client, id, label) if not each.ended_at], as_json)


def _labelled(client: Client, goal_id: str | None, label: list[str] | None) -> list[GoalSummary]:
    if goal_id is not None or not label:
        raise InvalidInput("name either one goal, or several with --label NAME=VALUE")
    return client.list(labels=pairs("--label", label), limit=None)


def confirm(goal: GoalView, as_json: bool) -> None:
    if as_json:
        say_json(goal)
    else:
        say(f"{goal.id} {goal.state}")


def _confirm_all(goals: Sequence[GoalView], as_json: bool) -> None:
    if as_json:
        say_json({"items": goals, "next": None})
    else:
        say("\n".join(f"{goal.id} {goal.state}" for goal in goals) or "No goal with this label needed it.")


def _spent(usage: Usage) -> str:
    calls = f"{counted(usage.model_calls, 'model call')}, {counted(usage.tool_calls, 'tool call')}"
    return f"{usage.tokens:,} tokens, {calls}, {usage.describe_cost()}"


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


def result(id: str, /, *, out: Path | None = None, diff: bool = False, as_json: Json = False) -> int:
    """Print a goal's result, or fetch its files.

    Args:
        id: The goal.
        out: Put the files that the goal produced in this folder.
        diff: Print the goal's changes to its files instead, as a patch for `git apply`.
    """
    client = connect()
    goal = client.get(id)
    if goal.state in ("planning", "running"):
        raise InvalidInput(f"the goal is still {goal.state}; follow it with: goalgraph watch {goal.id}")
    if out is not None:
        save_files(client, goal, out)
    if diff and goal.state == "succeeded":
        _print_patch(client.diff(goal.id), as_json)
        return 0
    return report(goal, as_json)


def save_files(client: Client, goal: GoalView, folder: Path) -> None:
    count = len(client.save_files(goal.id, folder))
    note(f"Saved {counted(count, 'file')} in {folder}" if count else "The goal produced no files")
    if deleted := [file.path for file in goal.files if file.change == "deleted"]:
        note(f"The goal deleted {shorten(', '.join(deleted), 300)}; --out deletes nothing, but `result --diff` has it")


def _print_patch(patch: str, as_json: bool) -> None:
    if as_json:
        say_json({"diff": patch})
    elif sys.stdout.isatty():
        sys.stdout.write(printable(patch.replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(patch.encode())
        sys.stdout.flush()


def retry(
    id: str | None = None,
    /,
    *,
    label: list[str] | None = None,
    from_task: Annotated[str | None, Parameter(name="--from")] = None,
    note: str | None = None,
    output: str | None = None,
    as_json: Json = False,
) -> None:
    """Run a goal's failed tasks and their dependants again, or roll back to a task.

    Args:
        id: The goal.
        label: Instead of one goal, every failed or cancelled one with this label, as NAME=VALUE.
        from_task: Drop the work of this task and its dependants, and do it again.
        note: What the task's model should know this time.
        output: Take this JSON or text as the task's output, and run only its dependants.
    """
    client = connect()
    again = partial(
        client.retry, from_task=from_task, note=note, output=... if output is None else json_or_text(output)
    )
    if id is None or label:
        stopped = [each for each in _labelled(client, id, label) if each.state in ("failed", "cancelled")]
        _confirm_all([again(each.id) for each in reversed(stopped)], as_json)
        return
    goal = again(id)
    for warning in goal.warnings:
        print_note(f"warning: {warning}")
    for effect in goal.effects:
        if effect.abandoned:
            args = one_line(as_text(effect.args))
            print_note(f"cannot be taken back: {effect.tool}({args}) by {effect.task}: {effect.state}")
    confirm(goal, as_json)


def delete(id: str, /, *, as_json: Json = False) -> None:
    """Remove a goal that has ended, with its data.

    Args:
        id: The goal.
    """
    connect().delete(id)
    if as_json:
        say_json({"id": id, "deleted": True})
    else:
        say(f"{id} deleted")
