"""Paths inside a goal's folder, and the patterns that limit them."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from goalgraph_shared.problems import InvalidInput

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_PATH_BYTES = 1_024
_MAX_NAME_BYTES = 255
_MAX_PLAIN_WILDCARDS = 2


def clean_path(path: str) -> str:
    """Return the normal form of a relative path. A path that could leave the folder is refused."""
    cleaned = posixpath.normpath(path)
    if cleaned == "." or _could_leave_folder(path):
        raise InvalidInput(f"{path!r} is not a path inside the folder; give a relative path without '..'")
    if ".git" in cleaned.lower().split("/"):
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


def _could_leave_folder(path: str) -> bool:
    """A backslash separates folders on Windows, and a NUL ends a path early."""
    return path.startswith("/") or ".." in path.split("/") or "\0" in path or "\\" in path


def folders_of(path: str) -> Iterator[str]:
    """Yield the folders that a path lies in, innermost first."""
    folder = path.rpartition("/")[0]
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


def for_matching(text: str) -> str:
    """Bring a path or a pattern into the form in which the two are compared."""
    if not text.isascii():
        # macOS spells an accented letter in a name as two characters.
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return text.replace("\n", "\x01")  # A wildcard would stop at a line break.


def compile_globs(lines: Iterable[str]) -> "GitIgnoreSpec":
    """Compile lines in the form of `.gitignore`. A line that is no pattern raises `ValueError`."""
    from pathspec import GitIgnoreSpec  # This import comes late, so that commands start sooner.

    try:
        spec = GitIgnoreSpec.from_lines(lines, backend="simple")
    except re.error as error:
        raise ValueError(f"a pattern is malformed: {error}") from None
    for pattern in spec.patterns:
        # Python's engine is the quicker on plain patterns, but its time grows as a power of the wildcards.
        if pattern.regex is not None and str(pattern.pattern).count("*") > _MAX_PLAIN_WILDCARDS:
            pattern.regex = _in_linear_time(pattern.regex)
    return spec


def _in_linear_time(expression: re.Pattern[str]) -> Any:
    """Compile a regular expression again, with RE2."""
    try:
        import re2  # type: ignore[import-untyped]
    except ModuleNotFoundError:
        # Only a client that was installed alone lacks RE2, and it matches nothing but its own user's patterns.
        return expression
    options = re2.Options()
    options.log_errors = False
    try:
        # RE2 would take "[:" for the start of a class such as [:alpha:].
        return re2.compile(expression.pattern.replace("[:", r"[\:"), options)
    except re2.error as error:
        raise ValueError(f"a pattern is malformed: {error}") from None


class Patterns:
    """Globs from the folder's root. A `!` pattern excludes, at any depth, and always wins."""

    def __init__(self, patterns: Sequence[str]) -> None:
        included = []
        excluded = []
        for pattern in map(for_matching, patterns):
            if pattern.startswith("!"):
                excluded.append(pattern[1:].removeprefix("./"))
            else:
                included.append(pattern.removeprefix("./"))
        only_excludes = bool(excluded) and not included
        self._includes_everything = only_excludes or "**" in included or "." in included
        # Each pattern also counts as a plain name, so that "report [final].md" matches the file of that name.
        self._included_names = set(included)
        self._excluded_names = set(excluded)
        self._included = compile_globs("/" + pattern.lstrip("/") for pattern in included)
        self._excluded = compile_globs(map(_escape_first_character, excluded))

    def matches(self, path: str) -> bool:
        path = for_matching(path)
        if self._excluded_names and (path in self._excluded_names or self._excluded.match_file(path)):
            return False
        return self._includes_everything or path in self._included_names or self._included.match_file(path)


def _escape_first_character(pattern: str) -> str:
    """In the form of `.gitignore`, a leading # begins a comment and a leading ! turns the pattern round."""
    if pattern.startswith(("#", "!")):
        return "\\" + pattern
    return pattern


@lru_cache(maxsize=1_024)
def _compiled(patterns: tuple[str, ...]) -> Patterns:
    return Patterns(patterns)


class Scope:
    """The paths that every one of several pattern lists allows. Adding a list can only narrow a scope."""

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        self._lists = [_compiled(tuple(patterns)) for patterns in lists]

    def allows(self, path: str) -> bool:
        return all(patterns.matches(path) for patterns in self._lists)
