"""`result`: what a goal produced, as text, as files or as a patch."""

import sys
from pathlib import Path

from goalgraph.cli.connection import connect
from goalgraph.cli.progress import report
from goalgraph.cli.terminal import Json, counted, note, one_line, readable, say, say_json
from goalgraph.client import Client
from goalgraph.operations.goals import BUSY
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.text import printable, shorten


def result(
    id: str, /, *, out: Path | None = None, diff: bool = False, draft: str | None = None, as_json: Json = False
) -> int:
    """Print a goal's result, or fetch its files.

    Args:
        id: The goal.
        out: Put the files that the goal produced in this folder.
        diff: Print the goal's changes to its files instead, as a patch for `git apply`.
        draft: Give the last draft of this failed task instead. It did not pass its checks.
    """
    client = connect()
    goal = client.get(id)
    if draft is not None:
        _give_draft(client, goal, draft, out, diff, as_json)
        return 0
    if goal.state in BUSY:
        raise InvalidInput(f"the goal is still {goal.state}; follow it with: goalgraph watch {goal.id}")
    if out is not None:
        save_files(client, goal, out)
    if diff and goal.state == "succeeded":
        _print_patch(client.diff(goal.id), as_json)
        return 0
    return report(goal, as_json)


def _give_draft(client: Client, goal: GoalView, task_id: str, out: Path | None, diff: bool, as_json: bool) -> None:
    if task_id not in goal.drafts:
        raise InvalidInput(unknown("draft", task_id, goal.drafts))
    task = client.task(goal.id, task_id)
    note(f"Unchecked: this draft of {task.id} failed its checks, and was not merged.")
    if task.failure is not None:
        note(one_line(task.failure.message, 300))
    if out is not None:
        saved = client.save_files(goal.id, out, draft=task.id)
        note(f"Saved {counted(len(saved), 'file')} in {out}")
    if diff:
        _print_patch(client.diff(goal.id, draft=task.id), as_json)
    elif as_json:
        say_json({"task": task.id, "unchecked": True, "draft": task.draft, "failure": task.failure})
    else:
        say(readable(task.draft))


def save_files(client: Client, goal: GoalView, folder: Path) -> None:
    saved = client.save_files(goal.id, folder)
    if saved:
        note(f"Saved {counted(len(saved), 'file')} in {folder}")
    else:
        note("The goal produced no files")
    deleted = [file.path for file in goal.files if file.change == "deleted"]
    if deleted:
        note(f"The goal deleted {shorten(', '.join(deleted), 300)}; --out deletes nothing, but `result --diff` has it")


def _print_patch(patch: str, as_json: bool) -> None:
    if as_json:
        say_json({"diff": patch})
    elif sys.stdout.isatty():
        sys.stdout.write(printable(patch.replace("\r\n", "\n")))
    else:
        # A patch applies only if it arrives byte for byte.
        sys.stdout.buffer.write(patch.encode())
        sys.stdout.flush()
