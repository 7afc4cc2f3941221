"""`result`: a goal's answer and files."""

from pathlib import Path

from goalgraph.cli.following import report
from goalgraph.cli.output import Json
from goalgraph.client import Client
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.paths import clean_path
from goalgraph_shared.problems import InvalidInput


def result(id: str, /, *, out: Path | None = None, as_json: Json = False) -> int:
    """Print a goal's result, or fetch its files.

    Args:
        id: The goal.
        out: Put the files that the goal produced in this folder.
    """
    client = Client()
    goal = client.get(id)
    if goal.state in ("planning", "running"):
        raise InvalidInput(f"the goal is still {goal.state}; follow it with: goalgraph watch {goal.id}")
    if out is not None:
        save_files(client, goal, out)
    return report(goal, as_json)


def save_files(client: Client, goal: GoalView, folder: Path) -> None:
    for file in goal.files:
        if file.change != "deleted":
            target = folder / clean_path(file.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(client.read_file(goal.id, file.path))
