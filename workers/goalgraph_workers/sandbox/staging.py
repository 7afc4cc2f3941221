"""Copy a task's files into a folder, and take back what a command made of them."""

import os
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from goalgraph_shared.contracts.limits import Limits
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.paths import MAX_PATH_BYTES, clean_path
from goalgraph_shared.text import printable, shorten
from goalgraph_workers.tooling import ToolError
from goalgraph_workers.workspace import Workspace

_FETCHES_AT_ONCE = 8
_MAX_NAMED = 10
_LITTER = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}


class Stage:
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
