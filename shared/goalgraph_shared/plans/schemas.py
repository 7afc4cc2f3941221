"""JSON Schema checks that never fetch a remote reference."""

import json
from functools import lru_cache
from itertools import islice
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.problems import Place, Problem, unknown
from goalgraph_shared.text import shorten

_MAX_ERRORS = 8


@lru_cache(maxsize=512)
def _validator(schema: str) -> Any:
    # Slow to import, and clients rarely need it.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    return Draft202012Validator(json.loads(schema), registry=Registry())


@lru_cache(maxsize=512)
def _fault(schema: str) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(json.loads(schema))
    except SchemaError as error:
        return f"is not a valid JSON Schema: {shorten(error.message, 300)}"
    return None


def schema_fault(schema: JsonSchema) -> str | None:
    return _fault(json.dumps(schema))


def mismatches(data: Any, schema: JsonSchema, place: Place = ()) -> list[Problem]:
    from referencing.exceptions import Unresolvable

    try:
        errors = list(islice(_validator(json.dumps(schema)).iter_errors(data), _MAX_ERRORS))
    except (Unresolvable, RecursionError) as error:
        return [Problem(place, f"the schema has a reference that cannot be followed: {error}")]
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
