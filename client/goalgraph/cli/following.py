"""Staying with a goal to its end, and saying how it went."""

import sys

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.output import note, one_line, readable, say, say_json
from goalgraph.cli.progress import follow
from goalgraph.cli.requests import ask_on_terminal
from goalgraph.client import Client
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import as_text

_MAX_LISTED = 20


def see_through(client: Client, goal_id: str, after: int = 0) -> GoalView:
    """Follow the goal, and put its requests to the person at the terminal, if there is one."""
    while True:
        goal = follow(client, goal_id, after)
        if goal.state != "waiting" or not (sys.stdin.isatty() and sys.stderr.isatty()):
            return goal
        if not all(ask_on_terminal(client, request) for request in client.requests(goal_id)):
            return goal
        after = goal.last_event


def exit_code(goal: GoalView) -> int:
    return {"failed": FAILED, "cancelled": FAILED, "waiting": WAITING}.get(goal.state, 0)


def report(goal: GoalView, as_json: bool) -> int:
    """The result on standard output, and what stands beside it on standard error."""
    lines = [
        f"source: {each.source}" + (f': "{one_line(each.quote, 120)}"' if each.quote else "") for each in goal.sources
    ]
    lines += [f"caveat: {each}" for each in goal.caveats]
    if goal.state == "succeeded":
        lines += [f"failed: {each.task}: {one_line(each.message, 200)}" for each in goal.failures]
    else:
        lines += [f"effect: {each.tool}({one_line(as_text(each.args))}): {each.state}" for each in goal.effects]
    lines += [f"{each.change}: {each.path}" for each in goal.files]
    for line in lines[:_MAX_LISTED]:
        note(line)
    if len(lines) > _MAX_LISTED:
        note(f"... and {len(lines) - _MAX_LISTED} more; --json has them all")
    if goal.reason is not None:
        note(f"Goal {goal.id} {goal.state} ({goal.reason.code}): {goal.reason.message}")
    if goal.state == "waiting":
        note(f"With the service running, see: goalgraph requests --goal {goal.id}")
    if as_json:
        say_json(goal)
    elif goal.state == "succeeded":
        say(readable(goal.result))
    return exit_code(goal)
