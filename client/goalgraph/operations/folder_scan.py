"""Which files of a user's folder are sent with a goal."""

import io
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.folder_rules import FolderRules, why_not_named
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import printable

_MAX_NAMED = 8


@dataclass(frozen=True, slots=True)
class LocalFile:
    location: str
    size: int
    executable: bool

    def open(self) -> io.FileIO:
        try:
            return io.FileIO(self.location)
        except OSError as error:
            raise _unreadable(error) from None


class FolderScan:
    """The scan looks at names and sizes only, and stops at the first file past a limit."""

    def __init__(self, root: Path, limits: Limits) -> None:
        self.files: dict[str, LocalFile] = {}
        self.skipped: dict[str, list[str]] = {}
        """The paths that are not sent, by the reason."""
        self._root = root
        self._limits = limits
        self._bytes = 0
        self._links: list[str] = []
        try:
            if root.is_file():
                self._add_file(root.name, root)
            elif root.is_dir():
                self._walk()
                self._follow_links()
            else:
                raise InvalidInput(f"there is no file or folder {root}; check the path")
        except OSError as error:
            raise _unreadable(error) from None

    def describe_skipped(self) -> Iterator[str]:
        for reason, paths in self.skipped.items():
            named = ", ".join(sorted(paths)[:_MAX_NAMED])
            if len(paths) > _MAX_NAMED:
                named += f" and {len(paths) - _MAX_NAMED:,} more"
            yield printable(f"Skipped ({reason}): {named}")

    def _walk(self) -> None:
        rules = FolderRules()
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            gitignore = self._root / prefix / ".gitignore"
            if gitignore.is_file():
                rules.add_gitignore(prefix, gitignore.read_bytes())
            with os.scandir(self._root / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        path += "/"
                    if reason := rules.why_not(path):
                        self._skip(path, reason)
                    elif path.endswith("/"):
                        waiting.append(path)
                    elif entry.is_symlink():
                        self._links.append(path)
                    else:
                        self._add_file(path, entry)

    def _follow_links(self) -> None:
        """A link stands for a copy of its target, if the target itself is sent."""
        root = self._root.resolve()
        plain_files = dict(self.files)
        for link in self._links:
            target = Path(os.path.realpath(root / link))
            if not target.is_relative_to(root):
                self._skip(link, "links that lead outside the folder")
                continue
            copies = _copies_for(link, target.relative_to(root).as_posix(), plain_files)
            if not copies:
                self._skip(link, "links that loop, or lead to nothing that is sent")
            for path, file in copies.items():
                self._add(path, file)

    def _add_file(self, path: str, file: Path | os.DirEntry[str]) -> None:
        status = file.stat()
        if stat.S_ISREG(status.st_mode):
            self._add(path, LocalFile(os.fspath(file), status.st_size, bool(status.st_mode & stat.S_IXUSR)))
        else:
            self._skip(path, "not ordinary files")

    def _add(self, path: str, file: LocalFile) -> None:
        if reason := why_not_named(path):
            self._skip(path, reason)
            return
        self.files[path] = file
        self._bytes += file.size
        for limit, size, unit in (("files", len(self.files), "files"), ("files_bytes", self._bytes, "bytes")):
            if excess := self._limits.excess(limit, size):
                raise InvalidInput(f"{self._root} holds too many {unit}: {excess}")

    def _skip(self, path: str, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(path)


def _copies_for(link: str, target: str, files: dict[str, LocalFile]) -> dict[str, LocalFile]:
    """Return the file that a link leads to, or the files of the folder, by their paths through the link."""
    if target in files:
        return {link: files[target]}
    folder = f"{target}/"
    if link.startswith(folder):
        # The link lies inside its own target, so its copies would have no end.
        return {}
    return {f"{link}/{path.removeprefix(folder)}": file for path, file in files.items() if path.startswith(folder)}


def _unreadable(error: OSError) -> InvalidInput:
    return InvalidInput(f"cannot read {error.filename}: {error.strerror}; make it readable, or name it in .gitignore")
