"""Explaining, refreshing and exporting a goal."""

import os
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from goalgraph.operations.calls import Call, Operation, blocking, fetch, path_of, send
from goalgraph.operations.files import Files, download, upload
from goalgraph.operations.goals import get
from goalgraph_shared.contracts.provenance import Comparison, Explanation, Forecast
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import encode

_SLOW_SECONDS = 900.0


def why(
    goal_id: str, task: str | None = None, *, file: str | None = None, limit: int = 1_000
) -> Operation[Explanation]:
    """What the result, or a `task`, rests on and what blocks it; or what rests on a `file`."""
    return fetch(Explanation, "GET", path_of("goals", goal_id, "why"), task=task, file=file, limit=limit)


def refresh(
    goal_id: str, files: Files | None = None, *, inputs: Mapping[str, Any] | None = None, keep_reads: bool = False
) -> Operation[GoalView]:
    """Start a new goal from an ended one, running only the tasks whose inputs changed.

    `files` replaces all of the earlier files. With `keep_reads`, what `read` tools found is trusted.
    """
    return GoalView.model_validate_json((yield from _refresh(goal_id, files, inputs, keep_reads, dry_run=False)))


def forecast(
    goal_id: str, files: Files | None = None, *, inputs: Mapping[str, Any] | None = None, keep_reads: bool = False
) -> Operation[Forecast]:
    """What `refresh` would run, and why."""
    return Forecast.model_validate_json((yield from _refresh(goal_id, files, inputs, keep_reads, dry_run=True)))


def compare(goal_id: str) -> Operation[Comparison]:
    """How a refreshed goal differs from the earlier one, and what it saved."""
    return fetch(Comparison, "GET", path_of("goals", goal_id, "comparison"))


def export(goal_id: str, path: str | os.PathLike[str]) -> Operation[Path]:
    """Write the goal's whole record to a ZIP archive."""
    call, path = Call("GET", path_of("goals", goal_id, "export"), timeout_seconds=_SLOW_SECONDS), Path(path)
    if path.is_fifo() or path.is_char_device():  # Such as /dev/stdout, which must not be replaced.
        yield from blocking(partial(path.write_bytes, (yield from send(call))))
    else:
        yield from download(call, path.resolve())
    return path


def _refresh(
    goal_id: str, files: Files | None, inputs: Mapping[str, Any] | None, keep_reads: bool, *, dry_run: bool
) -> Operation[bytes]:
    body: dict[str, Any] = {"inputs": dict(inputs or {}), "keep_reads": keep_reads, "dry_run": dry_run}
    if files is not None:
        yield from get(goal_id)  # Before a long upload, not after it.
        body["files"] = yield from upload(files)
    path, headers = path_of("goals", goal_id, "refresh"), {"Idempotency-Key": uuid.uuid4().hex}
    return (yield from send(Call("POST", path, encode(body), headers=headers, timeout_seconds=_SLOW_SECONDS)))
