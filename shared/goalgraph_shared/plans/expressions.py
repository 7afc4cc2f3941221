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
_MAX_IDLE_EVALUATORS = 2
_MAX_BYTES_BEFORE_REUSE = 1_000_000

_CONVERSIONS = ("bytes", "double", "duration", "dyn", "type", "int", "string", "timestamp", "uint")
_TEXT_FUNCTIONS = ("contains", "endsWith", "matches", "size", "startsWith")
_OPTIONAL_FUNCTIONS = ("hasValue", "none", "of", "ofNonZeroValue", "or", "orValue", "value")
_DATE_FUNCTIONS = ("getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getFullYear", "getMonth")
_TIME_FUNCTIONS = ("getHours", "getMilliseconds", "getMinutes", "getSeconds")
# The library reports an unknown function only when it is reached, and in the same words as a wrong argument.
FUNCTIONS = frozenset(_CONVERSIONS + _TEXT_FUNCTIONS + _OPTIONAL_FUNCTIONS + _DATE_FUNCTIONS + _TIME_FUNCTIONS)

_idle: "list[subprocess.Popen[bytes]]" = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class EvaluatorLost(Exception):
    """Something outside ended the evaluator's process, so the expression may be tried again."""


@lru_cache(maxsize=1_024)
def _compile(expression: str) -> Any:
    import cel  # The library is slow to import, and most plans have no expression.

    if len(expression) > MAX_EXPRESSION_CHARS:
        raise InvalidInput(f"the expression is longer than {MAX_EXPRESSION_CHARS} characters")
    try:
        return cel.compile(expression)
    except ValueError as error:
        reason = str(error).splitlines()[0]
        if "${" in expression:
            raise InvalidInput(f"is not valid CEL; in CEL write a.b, not ${{a.b}}: {reason}") from None
        raise InvalidInput(f"is not valid CEL: {reason}") from None


def names_in(expression: str) -> list[str]:
    """List the variables that an expression mentions, including those that its macros bind."""
    return list(_compile(expression).variables())


def unknown_functions(expression: str) -> list[str]:
    # The library also lists operators, under names such as `_+_`.
    called = [name for name in _compile(expression).functions() if name.isidentifier()]
    return [name for name in called if name not in FUNCTIONS]


def evaluate_condition(expression: str, values: Mapping[str, Any]) -> bool:
    """Say whether a condition is true for these values. This blocks, for at most `MAX_SECONDS` of processor time."""
    outcome = _evaluate(expression, _pickle_variables(expression, values))
    if isinstance(outcome, str):
        raise InvalidInput(f"{expression!r} {outcome}")
    return outcome


def _pickle_variables(expression: str, values: Mapping[str, Any]) -> dict[str, bytes]:
    """Values are read one at a time, so that data past the limit is refused before all of it is loaded."""
    variables = {}
    total_bytes = 0
    for name in set(names_in(expression)) & set(values):
        value = values[name]
        if value is ABSENT:
            value = None
        variables[name] = pickle.dumps(value)
        total_bytes += len(variables[name])
        if total_bytes > MAX_MEMORY_BYTES // 4:
            raise InvalidInput(f"{expression!r} {_TOO_LARGE}")
    return variables


def _evaluate(expression: str, variables: dict[str, bytes]) -> bool | str:
    """Return the expression's truth, or else a text that says why it has none."""
    try:
        process = _idle.pop()
    except IndexError:
        process = _start_evaluator()
    assert process.stdin and process.stdout
    try:
        pickle.dump((expression, variables), process.stdin)
        process.stdin.flush()
        outcome: bool | str = pickle.load(process.stdout)
    except (OSError, EOFError):
        process.communicate()
        if process.returncode == -signal.SIGPROF:
            return f"takes more than the limit of {MAX_SECONDS:g} s; simplify it, or let a tool work it out"
        if process.returncode == -signal.SIGABRT:
            return _TOO_LARGE
        raise EvaluatorLost(f"the process that evaluates CEL ended with {process.returncode}") from None
    # A process that has held much data may keep that memory, which would count against the next expression.
    is_reusable = sum(map(len, variables.values())) < _MAX_BYTES_BEFORE_REUSE
    if is_reusable and len(_idle) < _MAX_IDLE_EVALUATORS:
        _idle.append(process)
    else:
        process.communicate()
    return outcome


def _start_evaluator() -> "subprocess.Popen[bytes]":
    program = Path(__file__).with_name("evaluator.py")
    # In a session of its own, the process is out of the reach of Ctrl-C. It ends when its input does.
    return subprocess.Popen(
        [sys.executable, "-P", str(program), str(MAX_SECONDS), str(MAX_MEMORY_BYTES)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@atexit.register
def _stop_evaluators() -> None:
    while _idle:
        process = _idle.pop()
        process.kill()
        process.communicate()
