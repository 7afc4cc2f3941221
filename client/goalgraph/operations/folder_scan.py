"""Which files of a user's folder are sent with a goal."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.paths import clean_path, compile_globs, for_matching
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import decode_text, printable

_SECRETS = re.compile(r"\.envrc|.*\.env|\.env\.(?!(example|sample|template)$).*", re.IGNORECASE)
_MAX_NAMED = 8

_Rules = list[tuple[str, GitIgnoreSpec]]


@dataclass(frozen=True, slots=True)
class LocalFile:
    location: str
    size: int
    executable: bool

    def open(self) -> io.BufferedReader:
        try:
            return Path(self.location).open("rb")
        except OSError as error:
            raise _unreadable(error) from None


class FolderScan:
    """Looks at names and sizes only, and stops at the first file past a limit."""

    def __init__(self, root: Path, limits: Limits) -> None:
        self.files: dict[str, LocalFile] = {}
        self.skipped: dict[str, list[str]] = {}
        """Paths by reason."""
        self._root, self._limits, self._bytes = root, limits, 0
        self._links: list[str] = []
        try:
            if root.is_file():
                self._add_file(root.name, str(root))
            elif root.is_dir():
                self._walk()
                self._follow_links()
            else:
                raise InvalidInput(f"there is no file or folder {root}; check the path")
        except OSError as error:
            raise _unreadable(error) from None

    def describe_skipped(self) -> Iterator[str]:
        for reason, paths in self.skipped.items():
            more = f" and {len(paths) - _MAX_NAMED:,} more" if len(paths) > _MAX_NAMED else ""
            yield printable(f"Skipped ({reason}): {', '.join(sorted(paths)[:_MAX_NAMED])}{more}")

    def _walk(self) -> None:
        waiting: list[tuple[str, _Rules]] = [("", [])]
        while waiting:
            prefix, rules = waiting.pop()
            rules = _own_rules(self._root, prefix) + rules
            with os.scandir(self._root / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name + "/" * entry.is_dir(follow_symlinks=False)
                    if reason := _why_not(entry.name, path, rules):
                        self._skip(path, reason)
                    elif path.endswith("/"):
                        waiting.append((path, rules))
                    elif entry.is_symlink():
                        self._links.append(path)
                    else:
                        self._add_file(path, entry.path)

    def _follow_links(self) -> None:
        """A link stands for a copy of its target, if the target itself is sent."""
        root, plain = self._root.resolve(), dict(self.files)
        for link in self._links:
            target = Path(os.path.realpath(root / link))
            if not target.is_relative_to(root):
                self._skip(link, "links that lead outside the folder")
                continue
            name = target.relative_to(root).as_posix()
            copies = {link: plain[name]} if name in plain else {}
            if target.is_dir() and not link.startswith(f"{name}/"):
                copies = {link + path[len(name) :]: file for path, file in plain.items() if path.startswith(f"{name}/")}
            if not copies:
                self._skip(link, "links that loop, or lead to nothing that is sent")
            for path, file in copies.items():
                self._add(path, file)

    def _add_file(self, path: str, location: str) -> None:
        status = Path(location).stat()
        if stat.S_ISREG(status.st_mode):
            self._add(path, LocalFile(location, status.st_size, bool(status.st_mode & stat.S_IXUSR)))
        else:
            self._skip(path, "not ordinary files")

    def _add(self, path: str, file: LocalFile) -> None:
        try:
            self.files[clean_path(path)] = file
        except InvalidInput:
            self._skip(path, "names that are too long, hold a backslash or are not UTF-8")
            return
        self._bytes += file.size
        for limit, size, unit in (("files", len(self.files), "files"), ("files_bytes", self._bytes, "bytes")):
            if excess := self._limits.excess(limit, size):
                raise InvalidInput(f"{self._root} holds too many {unit}: {excess}")

    def _skip(self, path: str, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(path)


def _unreadable(error: OSError) -> InvalidInput:
    return InvalidInput(f"cannot read {error.filename}: {error.strerror}; make it readable, or name it in .gitignore")


def _own_rules(root: Path, prefix: str) -> _Rules:
    file = root / prefix / ".gitignore"
    if not file.is_file():
        return []
    patterns: list[Any] = []
    for line in decode_text(file.read_bytes()).split("\n"):
        with suppress(ValueError):  # As git does, pass over a line that is no pattern.
            patterns += compile_globs([for_matching(line)]).patterns
    return [(prefix, GitIgnoreSpec(patterns))]


def _why_not(name: str, path: str, rules: _Rules) -> str | None:
    if name.lower() == ".git":
        return "git's own data"
    if _SECRETS.fullmatch(name) and (name.startswith(".env") or not path.endswith("/")):
        return "may hold secrets"
    for prefix, spec in rules:  # The nearest .gitignore that speaks of a path decides.
        if (is_ignored := spec.check_file(for_matching(path[len(prefix) :])).include) is not None:
            return "named in .gitignore" if is_ignored else None
    return None
