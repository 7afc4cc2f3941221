"""The process in which CEL runs. It is started by its path, and imports nothing of the package.

The library has no cost limit, and its native code cannot be interrupted, so the kernel holds it to its bounds.
"""

import os
import pickle
import re
import resource
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

import cel
import psutil

_compile = lru_cache(maxsize=1_024)(cel.compile)

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(E[+-]\d{1,4})?", re.ASCII)
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")
_BOUNDARIES = ("&&", "||", "?", ":", ",", ")", "]", "}")
"""Each of these ends a comparison, since it binds less tightly."""
_TOKEN = re.compile(
    r"""
      [bB]?[rR](?P<raw>"{3}|'{3}|"|').*?(?P=raw)
    | [bB]?(?P<quote>"{3}|'{3}|"|')(\\.|.)*?(?P=quote)
    | //[^\n]* | \w+ | [=!<>]= | && | \|\| | \.\? | .
    """,
    re.VERBOSE | re.DOTALL,
)


def _outcome(expression: str, pickled_variables: dict[str, bytes]) -> bool | str:
    """Return the expression's truth, or else a text that says why it has none."""
    try:
        variables = {name: pickle.loads(pickled) for name, pickled in pickled_variables.items()}
        if fault := _number_compared_as_text(expression, variables):
            return fault
        result: Any = _compile(expression).execute(variables)
    except KeyError as error:
        return f"uses the field {error}, which is missing"
    except MemoryError:
        os.abort()  # The native code aborts when memory runs out, so the parent sees one signal for both.
    except Exception as error:
        return f"cannot be evaluated: {error!s:.1000}"
    if not isinstance(result, bool):
        return f"gives {result!r:.80}; it must give true or false"
    return result


def _number_compared_as_text(expression: str, variables: dict[str, Any]) -> str | None:
    """A `Decimal` travels as text, and CEL says without a word that "90.5" is not 90.5, and is more than "100".

    The library has no hook for its operators. So a copy of the expression runs, with a function for each comparison.
    """
    if not _holds_number_as_text(variables):
        return None
    faults = []

    def compare(left: Any, operator: str, right: Any) -> Any:
        fault = _comparison_fault(left, operator, right)
        if fault:
            faults.append(fault)
        return _compile(f"left {operator} right").execute({"left": left, "right": right})

    with suppress(Exception):  # The expression itself will say what else is wrong with it.
        _compile(_with_comparisons_as_calls(expression)).execute({**variables, "_compare": compare})
    return next(iter(faults), None)


def _holds_number_as_text(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(map(_holds_number_as_text, value))
    return _is_number_as_text(value)


def _is_number_as_text(value: Any) -> bool:
    return isinstance(value, str) and _NUMBER.fullmatch(value) is not None


def _comparison_fault(left: Any, operator: str, right: Any) -> str | None:
    pairs = [(left, right)]
    if operator == "in" and isinstance(right, list) and left not in right:
        pairs = [(left, each) for each in right]
    for one, other in pairs:
        if _is_misjudged(one, operator, other):
            return f"compares {one!r:.40} with {other!r:.40}, but a number in quotes is text; put double() round it"
    return None


def _is_misjudged(one: Any, operator: str, other: Any) -> bool:
    """Two texts may be meant as texts, such as ids. So they pass unless their numbers would compare otherwise."""
    texts = [each for each in (one, other) if _is_number_as_text(each)]
    if len(texts) < 2:
        return bool(texts) and any(type(each) in (int, float) for each in (one, other))
    if Decimal(one) == Decimal(other):
        return bool(one != other)
    is_ordering = operator[0] in "<>"
    return is_ordering and (one < other) != (Decimal(one) < Decimal(other))


@dataclass
class _Operand:
    """What has been read since the last boundary, within one pair of brackets."""

    start: int
    is_in_comparison: bool = False


def _with_comparisons_as_calls(expression: str) -> str:
    """Turn `a == b` into `_compare(a, "==", b)`."""
    written: list[str] = []
    operands = [_Operand(0)]
    tokens = [match[0] for match in _TOKEN.finditer(f"({expression}\n)")]
    for token in tokens:
        operand = operands[-1]
        if operand.is_in_comparison and token in (*_COMPARISONS, *_BOUNDARIES):
            written.append(")")
            operand.is_in_comparison = False
        if token in _COMPARISONS:
            written.insert(operand.start, " _compare(")
            written.append(f', "{token}", ')
            operand.is_in_comparison = True
            continue
        written.append(token)
        if token in ("(", "[", "{"):
            operands.append(_Operand(len(written)))
        elif token in (")", "]", "}"):
            operands.pop()
        elif token in _BOUNDARIES:
            operand.start = len(written)
    return "".join(written)


def main(seconds: float, memory_bytes: int) -> None:
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS does not have this limit.
        address_space = psutil.Process().memory_info().vms + memory_bytes
        resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))
    with suppress(EOFError):
        while True:
            expression, variables = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            pickle.dump(_outcome(expression, variables), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
