"""Paths inside a goal's folder, and the patterns that limit them."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import re2  # type: ignore[import-untyped]

from goalgraph_shared.problems import InvalidInput

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_PATH_BYTES = 1_024
_MAX_NAME_BYTES = 255
_MAX_PLAIN_WILDCARDS = 2
_QUIET = re2.Options()
_QUIET.log_errors = False


def clean_path(path: str) -> str:
    """The normal form of a relative path. One that could leave the folder is refused."""
    cleaned = posixpath.normpath(path)
    parts = cleaned.split("/")
    if path.startswith("/") or ".." in path.split("/") or cleaned == "." or "\0" in path or "\\" in path:
        raise InvalidInput(f"{path!r} is not a path inside the folder; give a relative path without '..'")
    if any(part.lower() == ".git" for part in parts):
        raise InvalidInput(f"{path!r} lies in .git, which is never part of a goal")
    try:
        encoded = cleaned.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"the name {path!r} is not UTF-8; rename the file") from None
    if len(encoded) > MAX_PATH_BYTES:
        raise InvalidInput(f"the path {path[:60]!r}... is longer than {MAX_PATH_BYTES} bytes")
    if len(encoded) > _MAX_NAME_BYTES and max(map(len, encoded.split(b"/"))) > _MAX_NAME_BYTES:
        raise InvalidInput(f"the path {path[:60]!r}... has a name longer than {_MAX_NAME_BYTES} bytes")
    return cleaned


def folders_of(path: str) -> Iterator[str]:
    """The folders that a path lies in, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def for_matching(text: str) -> str:
    """macOS spells accents in names as two characters, and a wildcard would stop at a line break."""
    plain = text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return plain.replace("\n", "\x01")


def compile_globs(lines: Iterable[str]) -> "GitIgnoreSpec":
    """Raises `ValueError` for a line that is no pattern."""
    from pathspec import GitIgnoreSpec  # Late, so that commands start sooner.

    try:
        spec = GitIgnoreSpec.from_lines(lines, backend="simple")
        for pattern in spec.patterns:
            # Python's engine is the quicker on plain patterns, but its time grows as a power of the wildcards.
            if pattern.regex is not None and str(pattern.pattern).count("*") > _MAX_PLAIN_WILDCARDS:
                pattern.regex = re2.compile(pattern.regex.pattern.replace("[:", r"[\:"), _QUIET)
    except (re.error, re2.error) as error:
        raise ValueError(f"a pattern is malformed: {error}") from None
    return spec


class Patterns:
    """Globs from the folder's root. A `!` pattern excludes, at any depth, and always wins."""

    def __init__(self, patterns: Sequence[str]) -> None:
        patterns = list(map(for_matching, patterns))
        included = [each.removeprefix("./") for each in patterns if not each.startswith("!")]
        excluded = [each[1:].removeprefix("./") for each in patterns if each.startswith("!")]
        self._everything = "**" in included or "." in included or bool(excluded and not included)
        # A file called "report [final].md" is also matched by its own name.
        self._names, self._excluded_names = set(included), set(excluded)
        self._included = compile_globs("/" + each.lstrip("/") for each in included)
        self._excluded = compile_globs("\\" + each if each.startswith(("#", "!")) else each for each in excluded)

    def matches(self, path: str) -> bool:
        path = for_matching(path)
        if self._excluded_names and (path in self._excluded_names or self._excluded.match_file(path)):
            return False
        return self._everything or path in self._names or self._included.match_file(path)


@lru_cache(maxsize=1_024)
def _compiled(patterns: tuple[str, ...]) -> Patterns:
    return Patterns(patterns)


class Scope:
    """The paths that every one of several pattern lists allows, so that adding a list only narrows."""

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        self._lists = [_compiled(tuple(patterns)) for patterns in lists]

    def allows(self, path: str) -> bool:
        return all(patterns.matches(path) for patterns in self._lists)
