"""`why`, `export` and `refresh`."""

import difflib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from goalgraph.cli.embedded import service_for
from goalgraph.cli.goals import save_files
from goalgraph.cli.progress import report, see_through
from goalgraph.cli.submissions import typed_inputs
from goalgraph.cli.terminal import Json, counted, note, one_line, readable, say, say_json, say_table
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.provenance import Basis, Comparison, Explanation, Forecast
from goalgraph_shared.contracts.views import GoalView, RequestView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.settings import load_settings

_HASH_CHARS = 12
_MAX_LISTED = 20


def why(
    id: str, task: str | None = None, /, *, file: str | None = None, limit: int = 200, as_json: Json = False
) -> None:
    """Show what a result rests on, what blocks a task, or what rests on a file.

    Args:
        id: The goal.
        task: One of its tasks. Default: the goal's result.
        file: One of its files.
        limit: How many tasks to show at most.
    """
    with service_for(load_settings(), []) as client:
        explanation = client.why(id, task, file=file, limit=limit)
    if as_json:
        say_json(explanation)
    else:
        say("\n".join(_lines(explanation)))


def export(id: str, /, *, out: Path | None = None, as_json: Json = False) -> None:
    """Write a goal's whole record as one ZIP archive.

    Args:
        id: The goal.
        out: The archive, or a folder for it. Default: ID.zip here.
    """
    with service_for(load_settings(), []) as client:
        name, out = f"{client.get(id).id}.zip", out or Path()
        path = client.export(id, out / name if out.is_dir() else out)
    if as_json:
        say_json({"goal": id, "path": str(path)})
    else:
        say(str(path))


def _lines(found: Explanation) -> Iterator[str]:
    subject = found.task or f"The result of {found.goal}"
    if found.blockers:
        yield f"{subject} is held up by:"
        for each in found.blockers:
            yield f"  {each.task}: {one_line(each.why, 300)}" + (f" ({each.request})" if each.request else "")
    if found.file is not None:
        yield found.file + (f" {found.hash[:_HASH_CHARS]}" if found.hash else "")
        if found.written_by:
            yield f"was written by {', '.join(found.written_by)}"
        yield "These rest on it:" if found.tasks else "No task rests on it."
    tasks = [each for each in found.tasks if not found.blockers or each.state == "succeeded"]
    if found.file is None and tasks:
        yield "Done so far:" if found.blockers else f"{subject} rests on:"
    if found.omitted:
        yield f"... {found.omitted:,} earlier tasks; --limit shows more"
    for task in tasks:
        yield f"\n{task.id} ({task.role or task.kind}, {task.state}): {one_line(task.purpose, 100)}"
        yield from (f"  {label:<10}{text}" for label, text in _facts(task))
    yield from (f"\n{each.state} {_decision(each)}" for each in found.approvals)


def _facts(task: Basis) -> Iterator[tuple[str, str]]:
    for label, text in {
        "needs": one_line(", ".join(task.needs), 200),
        "reused": task.reused_from and f"from {task.reused_from}",
        "corrected": task.corrected_by and f"by {task.corrected_by}",
        "model": ", ".join(task.models),
    }.items():
        if text:
            yield label, text
    for call in task.calls:
        yield "called", f"{call.tool}({one_line(as_text(call.args), 90)})" + (" failed" if call.error else "")
    yield from map(_read, task.reads)
    yield from (("wrote", path) for path in task.writes)
    yield from (("cites", f'{each.source}: "{one_line(each.quote, 90)}"') for each in task.sources)
    for check in task.checks:
        yield (
            "passed" if check.passed else "failed",
            one_line(": ".join(filter(None, [check.check, check.detail])), 200),
        )
    yield from ((each.state, _decision(each)) for each in task.approvals)


def _read(read: Read) -> tuple[str, str]:
    verb = {"file": "read", "page": "fetched", "listing": "listed", "scan": "searched"}[read.kind]
    return verb, f"{one_line(read.source, 200)} {read.hash[:_HASH_CHARS] or '(missing)'}"


def _decision(request: RequestView) -> str:
    return f"by {request.by or request.decided_by}: {one_line(request.message, 120)}"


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
        f"{saved.tokens:,} tokens and {saved.describe_cost()}."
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
