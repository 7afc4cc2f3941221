"""`why` and `export`."""

from collections.abc import Iterator
from pathlib import Path

from goalgraph.cli.embedded import service_for
from goalgraph.cli.output import Json, one_line, say, say_json
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.provenance import Basis, Explanation
from goalgraph_shared.contracts.views import RequestView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.settings import load_settings

_HASH_CHARS = 12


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
        yield f"\n{task.id} ({task.role}, {task.state}): {one_line(task.purpose, 100)}"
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
