"""A declared function as a tool, with a schema made from its signature and narrowed by its role."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from goalgraph_shared.contracts.base import problem_from
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.schemas import mismatches, schema_fault
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_workers.toolkit import DECLARATION, OBSTACLE, Declaration, Obstacle, ToolContext


@dataclass(frozen=True)
class Tool:
    info: ToolInfo
    function: Callable[..., Any]
    parse: Callable[[dict[str, Any]], dict[str, Any]]
    """From JSON arguments to the function's. Raises `InvalidInput`."""
    context_parameter: str | None = None
    reconcile: Callable[..., Any] | None = None
    obstacle: Obstacle | None = None
    poll: Callable[..., Any] | None = None


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def context_parameter(function: Callable[..., Any]) -> str | None:
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "ctx" or parameter.annotation in (ToolContext, "ToolContext"):
            return name
    return None


def function_tool(function: Callable[..., Any]) -> Tool:
    declared: Declaration = getattr(function, DECLARATION)
    context = context_parameter(function)
    parameters = {name: each for name, each in inspect.signature(function).parameters.items() if name != context}
    try:
        hints = get_type_hints(function, include_extras=True, localns={"ToolContext": ToolContext})
        # Aliased, because a parameter may be called `schema`, `copy` or `json`.
        fields: dict[str, Any] = {
            f"field_{name}": (
                hints.get(name, Any),
                Field(... if each.default is each.empty else each.default, alias=name),
            )
            for name, each in parameters.items()
        }
        model = create_model(declared.name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema(schema_generator=_WithoutTitles)
    except (NameError, PydanticUserError) as error:
        raise InvalidInput(f"the tool {declared.name!r} has a parameter with no JSON type: {error}") from None
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters.values()):
        raise InvalidInput(f"the tool {declared.name!r} takes *args or **kwargs; name each parameter")
    del schema["title"]

    def parse(args: dict[str, Any]) -> dict[str, Any]:
        if extra := [name for name in args if name not in parameters]:
            raise InvalidInput([Problem((), unknown("argument", name, parameters)) for name in extra])
        try:
            parsed = model.model_validate(args)
        except ValidationError as error:
            raise InvalidInput([problem_from(each) for each in error.errors()]) from None
        return {name: getattr(parsed, f"field_{name}") for name in parameters}

    info = ToolInfo(
        name=declared.name,
        description=inspect.getdoc(function) or "",
        parameters=schema,
        returns=_result_schema(hints.get("return", Any)),
        effect=declared.effect,
        approval=declared.approval,
        definition=digest([_source(function), schema, declared.effect, declared.approval]),
    )
    return Tool(info, function, parse, context, declared.reconcile, getattr(function, OBSTACLE, None), declared.poll)


def _result_schema(annotation: Any) -> JsonSchema | None:
    with suppress(PydanticUserError):
        return TypeAdapter(annotation).json_schema(mode="serialization", schema_generator=_WithoutTitles) or None
    return None


def _source(function: Callable[..., Any]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return function.__qualname__


def constrained(tool: Tool, constraints: dict[str, JsonSchema]) -> Tool:
    """The tool as the role has it. Raises `InvalidInput` for a constraint that could not be enforced."""
    properties = tool.info.parameters.get("properties", {})
    for name, schema in constraints.items():
        if fault := _fault(schema) if name in properties else unknown("argument", name, properties):
            raise InvalidInput([Problem(("arguments", tool.info.name, name), fault)])

    def parse(args: dict[str, Any]) -> dict[str, Any]:
        # Checked as the tool will get them: with defaults, and after "900" has become 900.
        arguments = tool.parse(args)
        for name, schema in constraints.items():
            if name not in arguments:
                raise InvalidInput(f"refused: this role must give the argument {name!r}")
            if problems := mismatches(to_jsonable_python(arguments[name]), schema, (name,)):
                raise InvalidInput(f"refused: this role's limit on {'; '.join(map(str, problems))}")
        return arguments

    shown = {name: {**properties[name], **schema} for name, schema in constraints.items()}
    parameters = {**tool.info.parameters, "properties": {**properties, **shown}}
    return replace(tool, info=tool.info.model_copy(update={"parameters": parameters}), parse=parse)


def _fault(schema: JsonSchema) -> str | None:
    from jsonschema import Draft202012Validator

    # JSON Schema ignores a word that it does not know, so a misspelt `maximum` would allow anything.
    known = {*Draft202012Validator.VALIDATORS, "then", "else", "description", "$defs"} - {"format"}
    return next((unknown("keyword", word, known) for word in schema if word not in known), schema_fault(schema))
