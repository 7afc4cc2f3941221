"""`refresh`."""

import difflib
from collections import Counter
from pathlib import Path

from goalgraph.cli.embedded import service_for
from goalgraph.cli.following import report, see_through
from goalgraph.cli.output import Json, counted, note, one_line, readable, say, say_json, say_table
from goalgraph.cli.results import save_files
from goalgraph.cli.submitting import typed_inputs
from goalgraph_shared.contracts.provenance import Comparison, Forecast
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.settings import load_settings

_MAX_LISTED = 20


def refresh(
    id: str,
    /,
    *,
    files: Path | None = None,
    input: list[str] | None = None,
    keep_reads: bool = False,
    dry_run: bool = False,
    out: Path | None = None,
    as_json: Json = False,
) -> int:
    """Make a new goal from an ended one, running only the tasks whose inputs changed.

    Args:
        id: The earlier goal.
        files: The folder as it is now. Default: the earlier goal's files.
        input: A new value for an input of the plan, as NAME=VALUE.
        keep_reads: Trust what tools found in the outside world last time.
        dry_run: List what would run and why, and run nothing.
        out: Put the files that the goal produced in this folder.
    """
    # A dry run needs the workers too: they say which tools and prompts they have now.
    with service_for(load_settings(), None) as client:
        plans = [each.plan for each in client.revisions(id) if each.task is None] if input else []
        inputs = typed_inputs(input or [], plans[0].get("inputs", {}) if plans else {})
        if dry_run:
            (say_json if as_json else _show_forecast)(client.forecast(id, files, inputs=inputs, keep_reads=keep_reads))
            return 0
        started = client.refresh(id, files, inputs=inputs, keep_reads=keep_reads)
        note(f"Goal {started.id}")
        try:
            goal = see_through(client, started.id)
        except KeyboardInterrupt:
            note(f"Cancelling {started.id}")
            started.cancel()
            raise
        if out is not None and goal.state == "succeeded":
            save_files(client, goal, out)
        _show_comparison(goal, client.compare(goal.id))
        return report(goal, as_json)


def _show_forecast(forecast: Forecast) -> None:
    rows = [(each.task, each.verdict, one_line(each.why, 100)) for each in forecast.tasks if each.verdict != "reuse"]
    if rows:
        say_table(("TASK", "VERDICT", "WHY"), rows)
    counts = Counter(each.verdict for each in forecast.tasks)
    say(f"{counts['run']:,} would run, {counts['maybe']:,} may run, {counts['reuse']:,} would be reused.")


def _show_comparison(goal: GoalView, comparison: Comparison) -> None:
    ran, saved = [each for each in comparison.tasks if each.verdict == "run"], comparison.saved
    _note_some([f"ran {each.task}: {one_line(each.why, 200)}" for each in ran])
    note(
        f"Reused {len(comparison.tasks) - len(ran):,} of {len(comparison.tasks):,} tasks, which saved "
        f"{counted(saved.model_calls, 'model call')}, {counted(saved.tool_calls, 'tool call')}, "
        f"{saved.tokens:,} tokens and ${saved.cost_usd:.4f}."
    )
    _note_some([f"{each.change} since {comparison.earlier}: {each.path}" for each in comparison.files])
    if comparison.result_changed:
        before, after = (readable(each).splitlines() for each in (comparison.earlier_result, goal.result))
        note("The result changed:")
        _note_some(list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:])
    elif comparison.result_changed is False:
        note("The result is the same.")


def _note_some(lines: list[str]) -> None:
    for line in lines[:_MAX_LISTED]:
        note(line)
    if len(lines) > _MAX_LISTED:
        note(f"... and {len(lines) - _MAX_LISTED:,} more")
