"""`retry`."""

from typing import Annotated

from cyclopts import Parameter

from goalgraph.cli import output as terminal
from goalgraph.cli.arguments import json_or_text
from goalgraph.client import Client
from goalgraph_shared.jsondata import as_text


def retry(
    id: str,
    /,
    *,
    from_task: Annotated[str | None, Parameter(name="--from")] = None,
    note: str | None = None,
    output: str | None = None,
    as_json: terminal.Json = False,
) -> None:
    """Run a goal's failed tasks and their dependants again, or roll back to a task.

    Args:
        id: The goal.
        from_task: Drop the work of this task and its dependants, and do it again.
        note: What the task's model should know this time.
        output: Take this JSON or text as the task's output, and run only its dependants.
    """
    goal = Client().retry(id, from_task=from_task, note=note, output=... if output is None else json_or_text(output))
    for effect in goal.effects:
        if effect.abandoned:
            args = terminal.one_line(as_text(effect.args))
            terminal.note(f"cannot be taken back: {effect.tool}({args}) by {effect.task}: {effect.state}")
    if as_json:
        terminal.say_json(goal)
    else:
        terminal.say(f"{goal.id} {goal.state}")
