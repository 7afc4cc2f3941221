"""The JSON Schemas of the types in a plan function."""

from collections.abc import Mapping
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from goalgraph.authoring.mistakes import Line, mistake
from goalgraph_shared.contracts.plan import JsonSchema


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _WithAllFields(_WithoutTitles):
    """A plan reads an output as JSON, where no default is filled in, so a field with a default is required too."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        return field["type"] != "typed-dict-field" or super().field_is_required(field, total)


def input_schema(annotation: Any, line: Line) -> JsonSchema:
    return _schema(annotation, _WithoutTitles, line)


def output_schema(given: Any) -> JsonSchema:
    if isinstance(given, Mapping):
        return dict(given)
    return _schema(given, _WithAllFields, None)


def _schema(annotation: Any, generator: type[GenerateJsonSchema], line: Line | None) -> JsonSchema:
    try:
        return TypeAdapter(annotation).json_schema(schema_generator=generator)
    except PydanticUserError:
        message = f"{annotation!r} has no JSON Schema; give a type that Pydantic can read from JSON"
        raise mistake(message, line) from None
