"""JSON Schema checks that never fetch a remote reference, and end within a limit on time."""

import json
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import islice
from types import SimpleNamespace
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.problems import Place, Problem, unknown
from goalgraph_shared.text import describe_error, shorten

_MAX_ERRORS = 8
MAX_SECONDS = 2.0
_SECONDS_A_BYTE = 20e-6
"""Much data takes time however plain the schema."""


class _TooSlow(Exception):
    """References that fan out, or many subschemas for many values."""


@dataclass
class _Clock:
    data: Any
    started: float = field(default_factory=time.thread_time)

    @cached_property
    def seconds(self) -> float:
        return MAX_SECONDS + len(repr(self.data)) * _SECONDS_A_BYTE

    def check(self) -> None:
        if (taken := time.thread_time() - self.started) > MAX_SECONDS and taken > self.seconds:
            raise _TooSlow


_clock: ContextVar[_Clock | None] = ContextVar("clock", default=None)


def _timed(visit: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: Any, **options: Any) -> Any:
        if (clock := _clock.get()) is not None:
            clock.check()
        return visit(*arguments, **options)

    return timed


def _hashable(value: Any) -> Any:
    """Equal as JSON values are: 1 and 1.0, but not 1 and true."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(each)) for key, each in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else (isinstance(value, bool), value)


@cache
def _limit_library() -> None:
    """It has no setting for a limit or for its pattern engine, and compares unique items in pairs."""
    # Slow to import, and clients rarely need it.
    from jsonschema import _keywords, _legacy_keywords, _utils, validators

    from goalgraph_shared.plans.patterns import PatternFault, search

    for module in (_keywords, _legacy_keywords, _utils):
        vars(module)["re"] = SimpleNamespace(search=search)
    vars(_keywords)["uniq"] = lambda items: len(set(map(_hashable, items))) == len(items)
    for draft in ("3", "4", "6", "7", "201909", "202012"):
        dialect = getattr(validators, f"Draft{draft}Validator")
        dialect.evolve = _timed(dialect.evolve)  # Every step into a subschema calls it.
        is_pattern = dialect.FORMAT_CHECKER.checks("regex", raises=PatternFault)
        is_pattern(lambda each: not isinstance(each, str) or search(each, "") is not None)


@lru_cache(maxsize=512)
def _validator(text: str) -> tuple[Any, str | None]:
    """With what is wrong with the schema. One that does not fit the dialect that it names may fit another."""
    from jsonschema import Draft7Validator, Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry

    from goalgraph_shared.plans.patterns import one_limit

    _limit_library()
    schema, faults = json.loads(text), []
    name = str(schema.pop("$schema", "")).replace("https://json-schema.org/draft-", "http://json-schema.org/draft-")
    named = validator_for({"$schema": name if "json-schema.org" in name else ""}, default=Draft202012Validator)
    dialects: list[Any] = [named, Draft202012Validator, Draft7Validator]
    with one_limit():
        for dialect in dict.fromkeys(dialects):
            try:
                dialect.check_schema(schema)
            except SchemaError as error:
                faults.append(str(error.cause or error.message))
            else:
                return dialect(schema, registry=Registry()), None
    return named(schema, registry=Registry()), f"is not a valid JSON Schema: {shorten(faults[0], 300)}"


def schema_fault(schema: JsonSchema) -> str | None:
    return _validator(json.dumps(schema))[1]


def mismatches(data: Any, schema: JsonSchema, place: Place = ()) -> list[Problem]:
    """A faulty schema is used as far as it goes, since those of MCP servers often have harmless faults."""
    from referencing.exceptions import Unresolvable

    from goalgraph_shared.plans.patterns import PatternFault, one_limit

    validator, fault = _validator(json.dumps(schema))
    token = _clock.set(clock := _Clock(data))
    try:
        with one_limit():
            errors = list(islice(validator.iter_errors(data), _MAX_ERRORS))
    except PatternFault as error:
        return [Problem(place, str(error))]
    except _TooSlow:
        return [Problem(place, f"the schema takes more than the limit of {clock.seconds:.1f} s to apply; simplify it")]
    except (Unresolvable, RecursionError) as error:
        return [Problem(place, f"the schema has a reference that cannot be followed: {error}")]
    except Exception as error:
        return [Problem(place, f"the schema {fault or f'cannot be applied: {describe_error(error)}'}")]
    finally:
        _clock.reset(token)
    return [Problem((*place, *error.absolute_path), shorten(error.message, 300)) for error in errors]


def argument_problems(
    args: dict[str, Any], parameters: JsonSchema, place: Place = (), *, undecided: frozenset[str] = frozenset()
) -> list[Problem]:
    """Check a tool's arguments. The values of those named in `undecided` are not known yet."""
    known = parameters.get("properties", {})
    if parameters.get("additionalProperties") is False:
        extra = [name for name in args if name not in known]
        if extra:
            return [Problem((*place, name), unknown("argument", name, known)) for name in extra]
    return [
        problem
        for problem in mismatches(args, parameters, place)
        if len(problem.place) == len(place) or problem.place[len(place)] not in undecided
    ]
