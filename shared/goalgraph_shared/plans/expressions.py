"""CEL, for `when` and `expr`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from goalgraph_shared.plans.references import ABSENT
from goalgraph_shared.problems import InvalidInput

MAX_EXPRESSION_CHARS = 2_000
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
    used = {name: values[name] for name in names_in(expression) if name in values}
    try:
        verdict = _compile(expression).execute(
            {name: None if value is ABSENT else value for name, value in used.items()}
        )
    except KeyError as error:
        raise InvalidInput(f"{expression!r} uses the field {error}, which is missing") from None
    except Exception as error:
        raise InvalidInput(f"{expression!r} cannot be evaluated: {error}") from None
    if not isinstance(verdict, bool):
        raise InvalidInput(f"{expression!r} gives {verdict!r:.80}; it must give true or false")
    return verdict
