"""JSON Schema checks that never fetch a remote reference, and match patterns within a limit."""

import json
from functools import cache, lru_cache
from itertools import islice
from types import SimpleNamespace
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.problems import Place, Problem, unknown
from goalgraph_shared.text import describe_error, shorten

_MAX_ERRORS = 8


@cache
def _limit_patterns() -> None:
    """The library has no setting for its engine, and uses it for five keywords. This covers the MCP client too."""
    # Slow to import, and clients rarely need it.
    from jsonschema import _keywords, _legacy_keywords, _utils, validators

    from goalgraph_shared.plans.patterns import PatternFault, search

    for module in (_keywords, _legacy_keywords, _utils):
        vars(module)["re"] = SimpleNamespace(search=search)
    for draft in ("3", "4", "6", "7", "201909", "202012"):
        is_pattern = getattr(validators, f"Draft{draft}Validator").FORMAT_CHECKER.checks("regex", raises=PatternFault)
        is_pattern(lambda each: not isinstance(each, str) or search(each, "") is not None)


@lru_cache(maxsize=512)
def _validator(text: str) -> tuple[Any, str | None]:
    """With what is wrong with the schema. One that does not fit the dialect that it names may fit another."""
    from jsonschema import Draft7Validator, Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry

    from goalgraph_shared.plans.patterns import one_limit

    _limit_patterns()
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
    try:
        with one_limit():
            errors = list(islice(validator.iter_errors(data), _MAX_ERRORS))
    except PatternFault as error:
        return [Problem(place, str(error))]
    except (Unresolvable, RecursionError) as error:
        return [Problem(place, f"the schema has a reference that cannot be followed: {error}")]
    except Exception as error:
        return [Problem(place, f"the schema {fault or f'cannot be applied: {describe_error(error)}'}")]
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
