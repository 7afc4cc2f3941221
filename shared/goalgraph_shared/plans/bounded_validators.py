"""Our own validator classes for `jsonschema`, which end within a limit on time.

The library has no setting for a limit or for its pattern engine, and it compares unique items in pairs. So each of its
dialects is extended with our own versions of those keywords. The library's classes stay as they are, because users'
tools run in the same process and may use them.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.validators import extend, validator_for
from referencing.jsonschema import lookup_recursive_ref

from goalgraph_shared.plans.formats import is_pattern
from goalgraph_shared.plans.patterns import PatternFault, search

_SECONDS_A_BYTE = 20e-6
"""Much data takes time however plain the schema is, so each byte adds to the allowance."""

Errors = Iterator[ValidationError]


class TooSlow(Exception):
    """Validation ran out of time, as it does when references fan out or many subschemas meet many values."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class _Deadline:
    def __init__(self, base_seconds: float, data: Any) -> None:
        self._base_seconds = base_seconds
        self._data = data
        self._started = time.thread_time()

    @cached_property
    def _allowed_seconds(self) -> float:
        return self._base_seconds + len(repr(self._data)) * _SECONDS_A_BYTE

    def check(self) -> None:
        taken = time.thread_time() - self._started
        # Measuring the data takes time too, so it waits until the base allowance is used up.
        if taken > self._base_seconds and taken > self._allowed_seconds:
            raise TooSlow(self._allowed_seconds)


_deadline: ContextVar[_Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def time_limit(base_seconds: float, data: Any) -> Iterator[None]:
    """Make the validation of `data` inside the `with` block raise `TooSlow` when its time is up."""
    token = _deadline.set(_Deadline(base_seconds, data))
    try:
        yield
    finally:
        _deadline.reset(token)


@cache
def bounded(dialect: Any) -> Any:
    """Return our validator class for one of the library's."""
    keywords = {name: check for name, check in _KEYWORDS.items() if name in dialect.VALIDATORS}
    validator_class: Any = extend(dialect, keywords)  # type: ignore[no-untyped-call]

    def evolve(validator: Any, *, schema: Any, _resolver: Any = None) -> Any:
        """The library calls this method for every step into a subschema.

        Its own version would return to its own classes wherever a subschema names a dialect with `$schema`.
        """
        deadline = _deadline.get()
        if deadline is not None:
            deadline.check()
        next_class = bounded(validator_for(schema, default=dialect))
        return next_class(schema, format_checker=validator.format_checker, _resolver=_resolver or validator._resolver)

    validator_class.evolve = evolve
    return validator_class


def first_schema_error(dialect: Any, schema: Any) -> ValidationError | None:
    """Check a schema against the meta-schema of a dialect."""
    validator = bounded(dialect)(dialect.META_SCHEMA, format_checker=_format_checker(dialect))
    return next(validator.iter_errors(schema), None)


@cache
def _format_checker(dialect: Any) -> FormatChecker:
    checker = FormatChecker(formats=())
    checker.checkers.update(dialect.FORMAT_CHECKER.checkers)
    checker.checks("regex", raises=PatternFault)(is_pattern)
    return checker


def _multiple_of(validator: Any, step: float, instance: Any, schema: Any) -> Errors:
    """Numbers are divided as they are written. In binary, 19.99 is no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError(f"{instance!r} is not a multiple of {step}")


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, str) and not search(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, subschemas: dict[str, Any], instance: Any, schema: Any) -> Errors:
    if not isinstance(instance, dict):
        return
    for pattern, subschema in subschemas.items():
        for name, value in instance.items():
            if search(pattern, name):
                yield from validator.descend(value, subschema, path=name, schema_path=pattern)


def _additional_properties(validator: Any, subschema: Any, instance: Any, schema: Any) -> Errors:
    if not isinstance(instance, dict):
        return
    additional = {name: value for name, value in instance.items() if not _is_declared(name, schema)}
    if not additional:
        return
    if subschema is False and "patternProperties" in schema:
        names = ", ".join(map(repr, sorted(additional)))
        patterns = ", ".join(map(repr, sorted(schema["patternProperties"])))
        verb = "does" if len(additional) == 1 else "do"
        yield ValidationError(f"{names} {verb} not match any of the regexes: {patterns}")
    else:
        yield from _check_leftovers("additionalProperties", validator, subschema, additional)


def _unevaluated_properties(validator: Any, subschema: Any, instance: Any, schema: Any) -> Errors:
    if not isinstance(instance, dict):
        return
    evaluated = _evaluated_names(validator, instance)
    unevaluated = {name: value for name, value in instance.items() if name not in evaluated}
    yield from _check_leftovers("unevaluatedProperties", validator, subschema, unevaluated)


def _check_leftovers(keyword: str, validator: Any, subschema: Any, leftovers: dict[str, Any]) -> Errors:
    """Leave the rest of a keyword's work to the library. It is given an empty schema, so it meets no pattern."""
    yield from Draft202012Validator.VALIDATORS[keyword](validator, subschema, leftovers, {})


def _is_declared(name: str, schema: dict[str, Any]) -> bool:
    if name in schema.get("properties", ()):
        return True
    return any(search(pattern, name) for pattern in schema.get("patternProperties", ()))


def _evaluated_names(validator: Any, instance: dict[str, Any]) -> set[str]:
    """Find the properties that the validator's schema has a rule for, itself or through the subschemas that apply."""
    schema = validator.schema
    if isinstance(schema, bool):
        return set()
    names = {name for name in instance if _is_declared(name, schema)}
    for keyword in ("additionalProperties", "unevaluatedProperties"):
        if keyword in schema:
            names.update(name for name, value in instance.items() if _fits(validator, value, schema[keyword]))
    for target in _reference_targets(validator):
        names |= _evaluated_names(validator.evolve(schema=target.contents, _resolver=target.resolver), instance)
    for subschema in _applicable_subschemas(validator, instance):
        names |= _evaluated_names(validator.evolve(schema=subschema), instance)
    return names


def _reference_targets(validator: Any) -> Iterator[Any]:
    for keyword in ("$ref", "$dynamicRef"):
        if keyword in validator.schema:
            yield validator._resolver.lookup(validator.schema[keyword])
    if "$recursiveRef" in validator.schema:
        yield lookup_recursive_ref(validator._resolver)


def _applicable_subschemas(validator: Any, instance: dict[str, Any]) -> Iterator[Any]:
    """Yield the subschemas that describe the same object as the validator's schema, and that apply to it."""
    schema = validator.schema
    for keyword in ("allOf", "anyOf", "oneOf"):
        for subschema in schema.get(keyword, ()):
            if _fits(validator, instance, subschema):
                yield subschema
    for name, subschema in schema.get("dependentSchemas", {}).items():
        if name in instance:
            yield subschema
    if "if" not in schema:
        return
    if _fits(validator, instance, schema["if"]):
        yield schema["if"]
        yield schema.get("then", True)
    else:
        yield schema.get("else", True)


def _fits(validator: Any, instance: Any, subschema: Any) -> bool:
    return next(validator.descend(instance, subschema), None) is None


def _unique_items(validator: Any, must_be_unique: bool, instance: Any, schema: Any) -> Errors:
    if not must_be_unique or not isinstance(instance, list):
        return
    distinct = {_hashable(item) for item in instance}
    if len(distinct) < len(instance):
        yield ValidationError(f"{instance!r} has non-unique elements")


def _hashable(value: Any) -> Any:
    """Make a key that is equal where JSON values are: for 1 and 1.0, but not for 1 and true."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(child)) for key, child in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return isinstance(value, bool), value


_KEYWORDS = {
    "additionalProperties": _additional_properties,
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
