"""Run a shell command or a Python program on copies of a task's files, and take back what it made of them."""

import os
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, NotRequired, Protocol

from typing_extensions import TypedDict

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.jsondata import content_hash, encode
from goalgraph_shared.paths import MAX_PATH_BYTES, clean_path
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import printable, shorten
from goalgraph_shared.toolkit import RetryableError, ToolError
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.sandbox.environment import Environment
from goalgraph_workers.sandbox.launcher import Abandoned, CannotStart, launch, probe, scratch_folder

_MAX_COMMAND_BYTES = 100_000  # The kernel allows little more in one argument.
_PROGRAM = "program.py"
_WITH_DATA = (
    "import json, runpy, sys; sys.argv.pop(0); data = json.load(open(sys.argv[0] + '.json', 'rb')); "
    "runpy.run_path(sys.argv[0], {'data': data}, '__main__')"
)
_FETCHES_AT_ONCE = 8
_MAX_NAMED = 10
_LITTER = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}


class Call(Protocol):
    """What a command needs to know of the tool call or the check that runs it."""

    attempt: Attempt
    workspace: Workspace

    @property
    def cancelled(self) -> bool: ...


class Ran(TypedDict):
    exit_code: int
    stdout: str
    stderr: str
    notes: NotRequired[list[str]]


def why_cannot_run(settings: Settings, role: Role) -> str | None:
    if (found := probe(settings)).kind is None:
        return f"this worker has no sandbox: {found.reason}. {found.remedy}"
    try:
        Environment.of_role(settings, role.environment)
    except ToolError as error:
        return str(error)
    return None


def run(
    ctx: Call, language: Literal["shell", "python"], text: str, *, data: Any = None, keep_changes: bool = True
) -> Ran:
    """Blocks until the command has ended, or the call is over."""
    settings, role = ctx.attempt.settings, ctx.attempt.assignment.role
    if (kind := probe(settings).kind) is None:
        raise ToolError(why_cannot_run(settings, role))
    if language == "shell" and ("\0" in text or len(text.encode()) > _MAX_COMMAND_BYTES):
        raise ToolError(f"a command has no NUL and at most {_MAX_COMMAND_BYTES:,} bytes; put the data in a file")
    environment = Environment.of_role(settings, role.environment)
    with scratch_folder() as scratch:
        copies = Copies(ctx.workspace, scratch.task)
        if language == "python":
            (scratch.temporary / _PROGRAM).write_bytes(text.encode())
            command = [str(environment.python), f"{scratch.inside(kind, scratch.temporary)}/{_PROGRAM}"]
            if data is not None:
                (scratch.temporary / f"{_PROGRAM}.json").write_bytes(encode(data))
                command[1:1] = ["-c", _WITH_DATA]
        else:
            command = ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", "--", text]
        try:
            ending = launch(kind, command, scratch, environment, settings.sandbox, lambda: ctx.cancelled)
        except Abandoned:
            raise ToolError("the command was stopped with its task") from None
        except CannotStart as error:
            raise RetryableError(f"the sandbox failed: {error}") from None
        if ending.limit is not None:
            limit = f"sandbox.{ending.limit} ({getattr(settings.sandbox, ending.limit):,.10g})"
            notes = [f"The command was stopped at the limit {limit}, and its changes were dropped."]
        else:
            notes = copies.take_changes(settings.limits) if keep_changes else []
    ran = Ran(exit_code=ending.exit_code, stdout=ending.stdout, stderr=ending.stderr)
    if notes:
        ran["notes"] = notes
    return ran


class Copies:
    """A sandbox cannot track reads, so the command is given, and depends on, every file that the task sees."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace, self._folder = workspace, folder
        self._given = workspace.scan()
        with ThreadPoolExecutor(_FETCHES_AT_ONCE) as pool:
            self._marks = dict(zip(self._given, pool.map(self._copy, self._given), strict=True))

    def take_changes(self, limits: Limits) -> list[str]:
        """Put the changes inside `writes` into the workspace, and say what was dropped."""
        found = dict(self._walk())
        changed = {path: status for path, status in found.items() if self._marks.get(path) != _mark(status)}
        odd = {path for path, status in changed.items() if not stat.S_ISREG(status.st_mode) or not _is_clean(path)}
        files = [path for path in changed if path not in odd]
        allowed = {path for path in files if self._workspace.may_write(path)}
        for name, size in (("files", len(allowed)), ("files_bytes", sum(found[path].st_size for path in allowed))):
            if excess := limits.excess(name, size):
                raise ToolError(f"the command wrote too much, and none of it was kept: {excess}")
        outside = []
        for path in self._given.keys() - found.keys():
            if self._workspace.may_write(path):
                self._workspace.delete(path)
            else:
                outside.append(path)
        for path in files:
            if path not in allowed and path not in self._given:
                outside.append(path)
            elif change := self._change(path, found[path]):
                if path in allowed:
                    self._workspace.write(path, change[0], executable=change[1])
                else:
                    outside.append(path)
        notes = {"this task may not write them": outside, "they are not plain files with plain names": list(odd)}
        return [f"Changes were dropped because {why}: {_named(paths)}" for why, paths in notes.items() if paths]

    def _copy(self, path: str) -> tuple[int, ...]:
        entry, target = self._given[path], self._folder / clean_path(path)
        content = self._workspace.content(path, entry)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        except OSError as error:
            raise ToolError(f"{path} cannot be put into the sandbox: {error.strerror}") from None
        target.chmod(0o755 if entry.executable else 0o644)
        return _mark(target.stat())

    def _change(self, path: str, status: os.stat_result) -> tuple[bytes, bool] | None:
        """The file's content and run bit, unless it was only touched."""
        (self._folder / path).chmod(0o600)
        content, executable = (self._folder / path).read_bytes(), bool(status.st_mode & stat.S_IXUSR)
        before = self._given.get(path)
        is_same = before is not None and (before.hash, before.executable) == (content_hash(content), executable)
        return None if is_same else (content, executable)

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Everything but folders. No link is followed, and no process is left that could swap one in."""
        uploaded = {part for path in self._given for part in path.split("/") if part in _LITTER}
        prefixes = [""]
        while prefixes:
            prefix = prefixes.pop()
            (self._folder / prefix).chmod(0o700)
            with os.scandir(self._folder / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if not entry.is_dir(follow_symlinks=False) or len(os.fsencode(path)) > MAX_PATH_BYTES:
                        yield path, entry.stat(follow_symlinks=False)
                    elif entry.name not in _LITTER or entry.name in uploaded:
                        prefixes.append(path + "/")


def _mark(status: os.stat_result) -> tuple[int, ...]:
    # A command can set a file's mtime back, but not its ctime.
    return status.st_ino, status.st_ctime_ns, status.st_size, status.st_mode


def _is_clean(path: str) -> bool:
    try:
        return clean_path(path) == path
    except ValueError:
        return False


def _named(paths: list[str]) -> str:
    names = ", ".join(shorten(printable(path), 200) for path in sorted(paths)[:_MAX_NAMED])
    return names + (f" and {len(paths) - _MAX_NAMED:,} more" if len(paths) > _MAX_NAMED else "")
