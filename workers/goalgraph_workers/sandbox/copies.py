"""Copies of a task's files for a command to work on, and the changes that it made to them."""

import os
import stat
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.paths import MAX_PATH_BYTES, clean_path
from goalgraph_shared.text import printable, shorten
from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.files.workspace import Workspace

_FETCHES_AT_ONCE = 8
_MAX_PATHS_LISTED = 10
_CACHE_FOLDERS = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}


class Copies:
    """A sandbox cannot track reads, so the command is given, and depends on, every file that the task sees."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace = workspace
        self._folder = folder
        self._given = workspace.scan()
        with ThreadPoolExecutor(_FETCHES_AT_ONCE) as pool:
            fingerprints = pool.map(self._copy_in, self._given)
            self._fingerprints = dict(zip(self._given, fingerprints, strict=True))

    def take_changes(self, limits: Limits) -> list[str]:
        """Put the changes that the task may make into the workspace, and return notes on those that were dropped."""
        found = dict(self._walk())
        touched = [path for path, status in found.items() if self._fingerprints.get(path) != _fingerprint(status)]
        irregular = {path for path in touched if not _is_plain_file(path, found[path])}
        files = [path for path in touched if path not in irregular]
        writable = {path for path in files if self._workspace.may_write(path)}
        _refuse_excess([found[path].st_size for path in writable], limits)

        forbidden = []
        for path in self._given.keys() - found.keys():
            if self._workspace.may_write(path):
                self._workspace.delete(path)
            else:
                forbidden.append(path)
        for path in files:
            if path in writable:
                self._copy_out(path, found[path])
            elif path not in self._given or self._differs(path, self._read(path), found[path]):
                forbidden.append(path)

        notes = []
        if forbidden:
            notes.append(f"Changes were dropped because this task may not write them: {_list_paths(forbidden)}")
        if irregular:
            listed = _list_paths(irregular)
            notes.append(f"Changes were dropped because they are not plain files with plain names: {listed}")
        return notes

    def _copy_in(self, path: str) -> tuple[int, ...]:
        """Write one file into the sandbox, and return its fingerprint there."""
        entry = self._given[path]
        target = self._folder / clean_path(path)
        content = self._workspace.content(path, entry)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        except OSError as error:
            raise ToolError(f"{path} cannot be put into the sandbox: {error.strerror}") from None
        target.chmod(0o755 if entry.executable else 0o644)
        return _fingerprint(target.stat())

    def _copy_out(self, path: str, status: os.stat_result) -> None:
        content = self._read(path)
        if self._differs(path, content, status):
            self._workspace.write(path, content, executable=_is_executable(status))

    def _read(self, path: str) -> bytes:
        file = self._folder / path
        file.chmod(0o600)  # The command may have made the file unreadable.
        return file.read_bytes()

    def _differs(self, path: str, content: bytes, status: os.stat_result) -> bool:
        """A file that was only touched, or written again as it was, is no change."""
        before = self._given.get(path)
        if before is None:
            return True
        return before.hash != content_hash(content) or before.executable != _is_executable(status)

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield everything but folders. No link is followed, and no process is left that could swap one in."""
        skipped_folders = self._skipped_folders()
        prefixes = [""]
        while prefixes:
            prefix = prefixes.pop()
            (self._folder / prefix).chmod(0o700)
            with os.scandir(self._folder / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    is_too_deep = len(os.fsencode(path)) > MAX_PATH_BYTES
                    if is_too_deep or not entry.is_dir(follow_symlinks=False):
                        yield path, entry.stat(follow_symlinks=False)
                    elif entry.name not in skipped_folders:
                        prefixes.append(path + "/")

    def _skipped_folders(self) -> set[str]:
        """The caches that programs leave behind are no changes, unless the task was given files in such a folder."""
        skipped = set(_CACHE_FOLDERS)
        for path in self._given:
            skipped.difference_update(path.split("/"))
        return skipped


def _fingerprint(status: os.stat_result) -> tuple[int, ...]:
    # A command can set a file's mtime back, but not its ctime.
    return status.st_ino, status.st_ctime_ns, status.st_size, status.st_mode


def _is_executable(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def _is_plain_file(path: str, status: os.stat_result) -> bool:
    if not stat.S_ISREG(status.st_mode):
        return False
    try:
        return clean_path(path) == path
    except ValueError:
        return False


def _refuse_excess(sizes: list[int], limits: Limits) -> None:
    excess = limits.excess("files", len(sizes)) or limits.excess("files_bytes", sum(sizes))
    if excess:
        raise ToolError(f"the command wrote too much, and none of it was kept: {excess}")


def _list_paths(paths: Collection[str]) -> str:
    first = sorted(paths)[:_MAX_PATHS_LISTED]
    text = ", ".join(shorten(printable(path), 200) for path in first)
    if len(paths) > len(first):
        text += f" and {len(paths) - len(first):,} more"
    return text
