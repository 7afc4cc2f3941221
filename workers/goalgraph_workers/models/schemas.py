"""Tools' names and schemas in the form that every provider takes. What a model sends is held to the originals."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.plans.schemas import resolve_reference

TEXT: JsonSchema = {"type": "string"}
TEXTS: JsonSchema = {"type": "array", "items": TEXT}

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_MAX_SIGNATURE_DEPTH = 6
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas"}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties"),
}
_LEFT_OUT = {"$schema", "$id", "$anchor", "$defs", "definitions"}


def wire_name(name: str) -> str:
    if _NAME.fullmatch(name):
        return name
    return f"t_{re.sub('[^A-Za-z0-9_-]', '_', name)[-53:]}_{digest(name)[:8]}"


def record(**fields: JsonSchema) -> JsonSchema:
    """Describe an object with just these fields. Under a grammar, a model writes them in this order."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def nestable(schema: JsonSchema, definitions: JsonSchema) -> JsonSchema:
    """Rewrite the schema in today's dialect, to stand within another that has `definitions` as its `$defs`."""
    references: dict[str, str | None] = {}

    def refer(reference: str) -> str | None:
        if reference not in references:
            references[reference] = None
            target = resolve_reference(schema, reference)
            if target is not None:
                name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2].lstrip("#"), flags=re.ASCII) or "root"
                while name in definitions:
                    name += "_"
                references[reference] = f"#/$defs/{name}"
                definitions[name] = {}  # The name is taken before the target is rewritten, as it may refer to itself.
                definitions[name] = _rewritten(target, refer)
        return references[reference]

    rewritten: JsonSchema = _rewritten(schema, refer)
    return rewritten


def with_definitions(schema: JsonSchema, definitions: JsonSchema) -> JsonSchema:
    if definitions:
        return {**schema, "$defs": definitions}
    return schema


def portable(parameters: JsonSchema) -> JsonSchema:
    """Providers want a plain object at the top, so alternatives there become one object with all their fields."""
    definitions: JsonSchema = {}
    top = nestable(parameters, definitions)
    if "$ref" in top:
        top = definitions[_name_in(top.pop("$ref"))] | top
    options = [each for word in ("allOf", "anyOf", "oneOf") for each in top.pop(word, []) if isinstance(each, dict)]
    properties = top.get("properties", {})
    for option in options:
        if "$ref" in option:
            option = definitions[_name_in(option["$ref"])]
        properties = option.get("properties", {}) | properties
    top = {word: value for word, value in top.items() if word not in ("not", "enum")}
    return with_definitions({**top, "type": "object", "properties": properties}, definitions)


def _name_in(reference: str) -> str:
    return reference.rpartition("/")[2]


def _rewritten(schema: Any, refer: Callable[[str], str | None]) -> Any:
    if isinstance(schema, list):
        return [_rewritten(each, refer) for each in schema]
    if not isinstance(schema, dict):
        return schema
    new: JsonSchema = {}
    for word, value in schema.items():
        if word in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            new[word] = {name: _rewritten(each, refer) for name, each in value.items()}
        elif word == "$ref":
            if reference := refer(str(value)):
                new[word] = reference
        elif word in _HOLD_SCHEMAS:
            new[word] = _rewritten(value, refer)
        elif word not in _LEFT_OUT:
            new[word] = value
    _update_items(new)
    _update_bounds(new)
    if re.search(r"\\[pPk]|\(\?<\w", str(new.get("pattern"))):
        # Providers read patterns with Python's `re`, or less.
        new["description"] = f"{new.get('description', '')} Must match {new.pop('pattern')}".strip()
    return new


def _update_items(schema: JsonSchema) -> None:
    """Providers want every array to have one schema as its `items`."""
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.pop("additionalItems", {})
    kind = schema.get("type")
    is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
    if is_array and not isinstance(schema.get("items"), dict):
        if schema.get("items") is False:
            schema["maxItems"] = len(schema.get("prefixItems", []))
        schema["items"] = {}


def _update_bounds(schema: JsonSchema) -> None:
    """In draft 4 an exclusive bound was a flag beside the plain one."""
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool):
            is_exclusive = schema.pop(exclusive)
            if is_exclusive and bound in schema:
                schema[exclusive] = schema.pop(bound)


def signature(schema: JsonSchema) -> str:
    """Spell out a call's arguments in a fraction of the schema's tokens, as `(path: string, lines?: [integer])`."""
    if schema.get("type") == "object" and not schema.get("properties") and "anyOf" not in schema:
        return "()"
    return shape(schema)


def shape(schema: JsonSchema) -> str:
    """Spell out any value's schema in the manner of a signature."""
    return _shape(schema, schema.get("$defs", {}), _MAX_SIGNATURE_DEPTH)


def _shape(schema: Any, definitions: JsonSchema, depth: int) -> str:
    if not isinstance(schema, dict) or not depth:
        return "any"
    if "$ref" in schema:
        return _shape(definitions.get(_name_in(schema["$ref"])), definitions, depth - 1)
    if "enum" in schema:
        return "|".join(json.dumps(each, ensure_ascii=False) for each in schema["enum"])
    if schema.get("anyOf"):
        options = [_shape(each, definitions, depth) for each in schema["anyOf"] if each != {"type": "null"}]
        return "|".join(dict.fromkeys(options))
    if schema.get("properties"):
        return f"({', '.join(_fields(schema, definitions, depth - 1))})"
    if schema.get("type") == "array":
        return f"[{_shape(schema.get('items'), definitions, depth - 1)}]"
    return as_text(schema.get("type", "any"))


def _fields(schema: JsonSchema, definitions: JsonSchema, depth: int) -> Iterator[str]:
    for name, field in schema["properties"].items():
        if name not in schema.get("required", ()):
            name += "?"
        text = f"{name}: {_shape(field, definitions, depth)}"
        if isinstance(field, dict) and "description" in field:
            text += f" /* {field['description']} */"
        yield text
