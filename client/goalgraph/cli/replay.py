"""`replay`."""

from itertools import zip_longest
from pathlib import Path

from goalgraph.cli.connection import connect_or_start
from goalgraph.cli.progress import exit_code, follow_or_cancel, report
from goalgraph.cli.results import save_files
from goalgraph.cli.terminal import Json, note, one_line, say_json, say_table
from goalgraph.client import Client
from goalgraph_shared.contracts.provenance import CallView, Comparison, RunView
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import as_text

_CELL_CHARS = 56
_MAX_LINES = 20
_MARKS = {None: "", "recorded": "recorded: ", "not_made": "NOT MADE: "}


def replay(id: str, /, *, model: str | None = None, out: Path | None = None, as_json: Json = False) -> int:
    """Run an ended goal again without changing anything outside, and show the two runs side by side.

    Args:
        id: The earlier goal.
        model: A model that the settings name, for every role.
        out: Put the files that the replay produced in this folder.
    """
    with connect_or_start(roles=None) as client:
        goal = follow_or_cancel(client, client.replay(id, model=model))
        if out is not None and goal.state == "succeeded":
            save_files(client, goal, out)
        return _report(client, goal, as_json)


def _report(client: Client, goal: GoalView, as_json: bool) -> int:
    comparison = client.compare(goal.id)
    if as_json:
        say_json({**goal.model_dump(mode="json"), "comparison": comparison})
        return exit_code(goal)
    code = report(goal, as_json)
    _show_side_by_side(comparison)
    return code


def _show_side_by_side(comparison: Comparison) -> None:
    if not comparison.earlier_exists:
        note(f"{comparison.earlier} has been deleted or pruned, so only the replay is shown.")
    columns = [_column(run) for run in comparison.runs]
    rows = []
    for label in columns[0]:
        lines = zip_longest([label], *(_first_lines(column[label]) for column in columns), fillvalue="")
        rows += [[one_line(cell, _CELL_CHARS) for cell in line] for line in lines]
    say_table(("", *(run.goal for run in comparison.runs)), rows)
    if comparison.result_changed is not None:
        note("The result changed." if comparison.result_changed else "The result is the same.")
    for line in _first_lines([f"{each.change} since {comparison.earlier}: {each.path}" for each in comparison.files]):
        note(line)


def _column(run: RunView) -> dict[str, list[str]]:
    # The calls that were not made matter most, so a long list must not hide them.
    calls = sorted(run.calls, key=lambda call: call.in_replay != "not_made")
    return {
        "state": [run.state],
        "result": as_text(run.result).splitlines(),
        "model": run.models,
        "plan": run.plan,
        "calls": list(map(_describe, calls)),
        "tokens": [f"{run.usage.tokens:,}"],
        "cost": [run.usage.describe_cost()],
        "seconds": [f"{run.seconds:.1f}"],
    }


def _describe(call: CallView) -> str:
    return f"{_MARKS[call.in_replay]}{call.tool}({as_text(call.args)})"


def _first_lines(lines: list[str]) -> list[str]:
    if len(lines) <= _MAX_LINES:
        return lines
    return [*lines[:_MAX_LINES], f"... and {len(lines) - _MAX_LINES:,} more; --json has them all"]
