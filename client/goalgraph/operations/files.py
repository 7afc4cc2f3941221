"""Fetching what a goal produced."""

import hashlib
import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from goalgraph.errors import ApiError, Unreachable
from goalgraph.operations.calls import Call, Operation, Read, blocking, fetch, fetch_all, path_of, send, without_nulls
from goalgraph_shared.contracts.views import FileView, GoalView, ProducedFile
from goalgraph_shared.paths import clean_path, folders_of
from goalgraph_shared.problems import InvalidInput

_MAX_TRIES = 3


def read_file(goal_id: str, path: str, *, draft: str | None = None) -> Operation[bytes]:
    """A file as the goal left it or, unchecked, as it stands in the `draft` of the failed task with that id."""
    return send(_file_call(goal_id, path, draft))


def diff(goal_id: str, *, draft: str | None = None) -> Operation[str]:
    """The goal's changes to its input files, as a patch for `git apply`.

    With `draft`, the id of a failed task, the changes are those that failed its checks, and the first line says so.
    """
    patch = yield from send(Call("GET", path_of("goals", goal_id, "diff"), query=without_nulls({"draft": draft})))
    return patch.decode()


def save_files(goal_id: str, folder: str | os.PathLike[str], *, draft: str | None = None) -> Operation[list[Path]]:
    """Put the files that the goal added or changed in a folder, and return their paths.

    Files of the same names are replaced. Nothing is deleted, and no link in the folder is followed.
    With `draft`, the id of a failed task, the files are those that failed its checks.
    """
    files = yield from _changed_files(goal_id, draft)
    targets = yield from blocking(lambda: [_target(Path(folder), file.path) for file in files])
    for file, target in zip(files, targets, strict=True):
        yield from download(_file_call(goal_id, file.path, draft), target, expected=file)
    return targets


def _changed_files(goal_id: str, draft: str | None) -> Operation[Sequence[ProducedFile | FileView]]:
    if draft is not None:
        return (yield from fetch_all(FileView, path_of("goals", goal_id, "written"), draft=draft))
    goal = yield from fetch(GoalView, "GET", path_of("goals", goal_id))
    return [file for file in goal.files if file.change != "deleted"]


def _file_call(goal_id: str, path: str, draft: str | None) -> Call:
    query = {}
    if draft is not None:
        query = {"task": draft, "draft": "true"}
    return Call("GET", path_of("goals", goal_id, "files", path), query=query)


def download(call: Call, target: Path, expected: ProducedFile | FileView | None = None) -> Operation[None]:
    """Save an answer a piece at a time, and whole or not at all.

    It is written beside the target and then renamed, which also replaces a link instead of writing through it.
    """
    is_executable = expected is not None and expected.executable
    temporary = target.with_name(f".goalgraph-{uuid.uuid4().hex}")
    try:
        file = yield from blocking(partial(_create, temporary, target, is_executable))
        with file:
            content_hash = yield from _receive(replace(call, is_streamed=True), file)
        if expected is not None and content_hash != expected.hash:
            raise ApiError(409, f"{expected.path} changed while it was being fetched; fetch it again")
        yield from blocking(lambda: temporary.replace(target))
    except OSError as error:
        raise InvalidInput(f"cannot save {target}: {error.strerror}; the service still has it") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _receive(call: Call, file: BinaryIO) -> Operation[str]:
    """Write the answer to the file, starting again if it breaks off, and return its hash."""
    for _ in range(_MAX_TRIES):
        yield from send(call)
        digest = hashlib.sha256()
        file.seek(0)
        file.truncate()
        piece = yield Read()
        while isinstance(piece, bytes):
            if not piece:
                return digest.hexdigest()
            digest.update(piece)
            yield from blocking(partial(file.write, piece))
            piece = yield Read()
    raise Unreachable(piece.body.decode())


def _target(folder: Path, path: str) -> Path:
    """Return where a file is to be saved. Every file is checked in this way before the first is written."""
    target = folder / clean_path(path)
    for parent in (*(folder / each for each in folders_of(path)), folder):
        if parent != folder and parent.is_symlink():
            raise InvalidInput(f"cannot save {path}: {parent} is a link; choose another folder")
        if parent.exists() and not parent.is_dir():
            raise InvalidInput(f"cannot save {path}: {parent} is a file; move it, or choose another folder")
    if target.is_dir() and not target.is_symlink():
        raise InvalidInput(f"cannot save {path}: {target} is a folder; move it, or choose another folder")
    return target


def _create(temporary: Path, target: Path, is_executable: bool) -> BinaryIO:
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o666
    if target.is_file():
        # A private file stays private.
        mode &= target.stat().st_mode
    if is_executable:
        # Whoever may read the file may run it.
        mode |= (mode & 0o444) >> 2
    return open(temporary, "xb", opener=partial(os.open, mode=mode))
