"""Errors that show the line of a plan function at which something is wrong."""

import inspect
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from traceback import walk_tb
from typing import Any

from goalgraph_shared.problems import InvalidInput

_LIBRARIES = ("goalgraph.", "contextlib", "functools", "importlib", "pydantic")
"""The modules whose frames lie between a user's line and an error."""


@dataclass(frozen=True)
class Line:
    file: str
    number: int

    def with_message(self, message: str) -> str:
        path = Path(self.file)
        if path.is_relative_to(Path.cwd()):
            path = path.relative_to(Path.cwd())
        source = linecache.getline(self.file, self.number).strip()
        return f"{path}:{self.number}: {message}\n    {source}".rstrip()


def _is_users(global_names: dict[str, Any]) -> bool:
    return not global_names.get("__name__", "").startswith(_LIBRARIES)


def current_line() -> Line:
    """Return the line of the user's code that is running."""
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back is not None and not _is_users(frame.f_globals):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)


def line_that_raised(error: BaseException) -> Line | None:
    frames = walk_tb(error.__traceback__)
    lines = [Line(frame.f_code.co_filename, number) for frame, number in frames if _is_users(frame.f_globals)]
    return next(reversed(lines), None)


def first_line_of(function: Callable[..., Any]) -> Line:
    code = inspect.unwrap(function).__code__
    return Line(code.co_filename, code.co_firstlineno)


def mistake(message: str, line: Line | None = None) -> InvalidInput:
    return InvalidInput((line or current_line()).with_message(message))
