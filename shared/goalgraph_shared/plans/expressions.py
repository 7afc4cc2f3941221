"""CEL, for `when` and `expr`."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from goalgraph_shared.plans.references import ABSENT
from goalgraph_shared.problems import InvalidInput

MAX_EXPRESSION_CHARS = 2_000
MAX_SECONDS = 5.0
MAX_MEMORY_BYTES = 500_000_000
_TOO_LARGE = (
    f"needs more than the limit of {MAX_MEMORY_BYTES:,} bytes of memory; simplify it, or let a tool work it out"
)
_MAX_IDLE = 2
_MAX_BYTES_BEFORE_REUSE = 1_000_000
# The library reports an unknown function only when it is reached, and in the same words as a wrong argument.
FUNCTIONS = frozenset(
    {"bytes", "double", "duration", "dyn", "type", "int", "string", "timestamp", "uint", "size"}
    | {
        "contains",
        "endsWith",
        "matches",
        "startsWith",
        "hasValue",
        "none",
        "of",
        "ofNonZeroValue",
        "or",
        "orValue",
        "value",
    }
    | {f"get{part}" for part in ("Date", "DayOfMonth", "DayOfWeek", "DayOfYear", "FullYear", "Month")}
    | {f"get{part}" for part in ("Hours", "Milliseconds", "Minutes", "Seconds")}
)


_idle: "list[subprocess.Popen[bytes]]" = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class EvaluatorLost(Exception):
    """Something outside ended it, so the expression may be tried again."""


@lru_cache(maxsize=1_024)
def _compile(expression: str) -> Any:
    import cel  # Slow to import, and most plans have no expression.

    if len(expression) > MAX_EXPRESSION_CHARS:
        raise InvalidInput(f"the expression is longer than {MAX_EXPRESSION_CHARS} characters")
    try:
        return cel.compile(expression)
    except ValueError as error:
        hint = "; in CEL write a.b, not ${a.b}" if "${" in expression else ""
        raise InvalidInput(f"is not valid CEL{hint}: {str(error).splitlines()[0]}") from None


def names_in(expression: str) -> list[str]:
    """The variables that an expression mentions, including those that its macros bind."""
    return list(_compile(expression).variables())


def unknown_functions(expression: str) -> list[str]:
    return [name for name in _compile(expression).functions() if name.isidentifier() and name not in FUNCTIONS]


def holds(expression: str, values: Mapping[str, Any]) -> bool:
    """Blocks, for at most `MAX_SECONDS` of a processor."""
    variables, size = {}, 0
    for name in set(names_in(expression)) & set(values):
        variables[name] = pickle.dumps(None if (value := values[name]) is ABSENT else value)
        if (size := size + len(variables[name])) > MAX_MEMORY_BYTES // 4:
            raise InvalidInput(f"{expression!r} {_TOO_LARGE}")
    verdict = _evaluate(expression, variables)
    if isinstance(verdict, str):
        raise InvalidInput(f"{expression!r} {verdict}")
    return verdict


def _evaluate(expression: str, variables: dict[str, bytes]) -> bool | str:
    try:
        process = _idle.pop()
    except IndexError:
        process = _start_evaluator()
    assert process.stdin and process.stdout
    try:
        pickle.dump((expression, variables), process.stdin)
        process.stdin.flush()
        verdict: bool | str = pickle.load(process.stdout)
    except (OSError, EOFError):
        process.communicate()
        if process.returncode == -signal.SIGPROF:
            return f"takes more than the limit of {MAX_SECONDS:g} s; simplify it, or let a tool work it out"
        if process.returncode == -signal.SIGABRT:
            return _TOO_LARGE
        raise EvaluatorLost(f"the process that evaluates CEL ended with {process.returncode}") from None
    if len(_idle) < _MAX_IDLE and sum(map(len, variables.values())) < _MAX_BYTES_BEFORE_REUSE:
        _idle.append(process)
    else:
        process.communicate()
    return verdict


def _start_evaluator() -> "subprocess.Popen[bytes]":
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("evaluator.py")),
        str(MAX_SECONDS),
        str(MAX_MEMORY_BYTES),
    ]
    pipe = subprocess.PIPE
    # In a session of its own, Ctrl-C does not reach it. It ends when its input does.
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)


@atexit.register
def _stop_evaluators() -> None:
    while _idle:
        process = _idle.pop()
        process.kill()
        process.communicate()
