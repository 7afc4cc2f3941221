"""`retry`."""

from goalgraph.cli.output import Json, say, say_json
from goalgraph.client import Client


def retry(id: str, /, *, as_json: Json = False) -> None:
    """Run a goal's failed tasks and their dependants again.

    Args:
        id: The goal.
    """
    goal = Client().retry(id)
    if as_json:
        say_json(goal)
    else:
        say(f"{goal.id} {goal.state}")
