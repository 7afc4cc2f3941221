"""A declared function as a tool, with a schema made from its signature and narrowed by its role."""

import inspect
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from types import ModuleType, SimpleNamespace
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from goalgraph_shared.contracts.base import problem_from
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.jsondata import digest, encode
from goalgraph_shared.plans.schemas import mismatches, schema_fault
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_shared.toolkit import DECLARATION, Declaration, ToolContext
from goalgraph_workers.tools.obstacles import OBSTACLE, Obstacle

_ABOUT_PARAMETERS = re.compile(r"^(Arg(ument)?s:|Parameters\b|[:@]param\b)", re.MULTILINE)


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


def declared_in(module: ModuleType) -> list[Callable[..., Any]]:
    """Its functions, and the methods of its objects. A method that it names itself counts for that object alone."""
    values = list(vars(module).values())
    found = [each for each in values if callable(each) and _is_declared(each)]
    named = [getattr(each, "__func__", None) for each in found]
    for value in values:
        members = {name: each for kind in reversed(type(value).__mro__) for name, each in vars(kind).items()}
        methods = (name for name, each in members.items() if inspect.isfunction(each) and each not in named)
        found += [getattr(value, name) for name in methods if _is_declared(members[name])]
    return found


def _is_declared(value: object) -> bool:
    return isinstance(getattr(value, DECLARATION, None), Declaration)


def function_tool(function: Callable[..., Any]) -> Tool:
    declared: Declaration = getattr(function, DECLARATION)
    context, signature = context_parameter(function), inspect.signature(function)
    parameters = {name: each for name, each in signature.parameters.items() if name != context}
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters.values()):
        raise InvalidInput(f"the tool {declared.name!r} takes *args or **kwargs; name each parameter")
    try:
        fields: dict[str, Any] = {f"field_{name}": _field(function, each) for name, each in parameters.items()}
        model = create_model(declared.name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema(schema_generator=_WithoutTitles)
    except (NameError, PydanticUserError) as error:
        raise InvalidInput(f"the tool {declared.name!r} has a parameter with no JSON type: {error}") from None
    del schema["title"]

    def parse(args: dict[str, Any]) -> dict[str, Any]:
        if extra := [name for name in args if name not in parameters]:
            raise InvalidInput([Problem((), unknown("argument", name, parameters)) for name in extra])
        try:
            try:
                parsed = model.model_validate(args)
            except ValidationError:
                parsed = model.model_validate_json(encode(args))  # Only so does a strict type take a date's text.
        except ValidationError as error:
            raise InvalidInput([problem_from(each) for each in error.errors()]) from None
        return {name: getattr(parsed, f"field_{name}") for name in parameters}

    description, meanings = _read_docstring(inspect.getdoc(function) or "", parameters)
    properties = {name: meanings.get(name, {}) | each for name, each in schema["properties"].items()}
    info = ToolInfo(
        name=declared.name,
        description=description,
        parameters={**schema, "properties": properties},
        returns=_result_schema(function, signature.return_annotation),
        effect=declared.effect,
        approval=declared.approval,
        definition=digest([_source(function), schema, declared.effect, declared.approval]),
    )
    return Tool(info, function, parse, context, declared.reconcile, getattr(function, OBSTACLE, None), declared.poll)


def _field(function: Callable[..., Any], parameter: inspect.Parameter) -> tuple[Any, FieldInfo]:
    """Aliased, because a parameter may be called `schema`, `copy` or `json`."""
    kind, default = _resolved(function, parameter.annotation), parameter.default
    if isinstance(default, FieldInfo):
        return Annotated[kind, default], Field(alias=parameter.name)
    return kind, Field(alias=parameter.name) if default is parameter.empty else Field(default, alias=parameter.name)


def _resolved(function: Callable[..., Any], annotation: Any) -> Any:
    """One at a time, since that of the context or the result may be imported only for type checkers."""
    if annotation is inspect.Parameter.empty:
        return Any
    names = getattr(inspect.unwrap(function), "__globals__", {})
    return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), names, include_extras=True)["it"]


def _read_docstring(text: str, parameters: Collection[str]) -> tuple[str, dict[str, JsonSchema]]:
    """What it says of each parameter, in any of the usual styles, goes to that parameter's schema."""
    if not _ABOUT_PARAMETERS.search(text):
        return text, {}
    import docstring_parser

    try:
        parsed = docstring_parser.parse(text)
    except docstring_parser.ParseError:
        return text, {}
    about = [each for each in parsed.params if each.arg_name in parameters and each.description]
    parsed.meta = [each for each in parsed.meta if each not in about]
    meanings = {each.arg_name: {"description": " ".join(str(each.description).split())} for each in about}
    return docstring_parser.compose(parsed).strip() if about else text, meanings


def _result_schema(function: Callable[..., Any], annotation: Any) -> JsonSchema | None:
    with suppress(NameError, AttributeError, TypeError, PydanticUserError):
        return (
            TypeAdapter(_resolved(function, annotation)).json_schema(
                mode="serialization", schema_generator=_WithoutTitles
            )
            or None
        )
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
