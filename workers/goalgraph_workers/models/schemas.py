"""Tools' names and schemas in the form that every provider takes. What a model sends is held to the originals."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.jsondata import as_text, digest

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
    """An object with just these fields, which a constrained model writes in this order."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def nestable(schema: JsonSchema, definitions: JsonSchema) -> JsonSchema:
    """The schema in today's dialect, to stand within another, which must have `definitions` as its `$defs`."""
    references: dict[str, str | None] = {}

    def refer(reference: str) -> str | None:
        if reference not in references:
            references[reference] = None
            if (target := _resolved(schema, reference)) is not None:
                name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2].lstrip("#"), flags=re.ASCII) or "root"
                while name in definitions:
                    name += "_"
                references[reference], definitions[name] = f"#/$defs/{name}", {}
                definitions[name] = _rewritten(target, refer)
        return references[reference]

    rewritten: JsonSchema = _rewritten(schema, refer)
    return rewritten


def portable(parameters: JsonSchema) -> JsonSchema:
    """Providers want a plain object at the top, so alternatives there become one object with all their fields."""
    definitions: JsonSchema = {}
    top = nestable(parameters, definitions)
    if "$ref" in top:
        top = definitions[top.pop("$ref").rpartition("/")[2]] | top
    for option in [each for word in ("allOf", "anyOf", "oneOf") for each in top.pop(word, [])]:
        if isinstance(option, dict):
            option = definitions[option["$ref"].rpartition("/")[2]] if "$ref" in option else option
            top["properties"] = option.get("properties", {}) | top.get("properties", {})
    top = {word: value for word, value in top.items() if word not in ("not", "enum")}
    return {**top, "type": "object", "properties": top.get("properties", {})} | (
        {"$defs": definitions} if definitions else {}
    )


def _resolved(schema: JsonSchema, reference: str) -> JsonSchema | None:
    base, _, pointer = reference.partition("#")
    if base not in ("", schema.get("$id")) or pointer[:1] not in ("", "/"):
        return None
    found: Any = schema
    try:
        for key in pointer.split("/")[1:]:
            found = found[int(key) if isinstance(found, list) else unquote(key).replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        return None
    return found if isinstance(found, dict) else None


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
            new |= {word: reference} if (reference := refer(str(value))) else {}
        elif word not in _LEFT_OUT:
            new[word] = _rewritten(value, refer) if word in _HOLD_SCHEMAS else value
    if isinstance(new.get("items"), list):
        new["prefixItems"], new["items"] = new["items"], new.pop("additionalItems", {})
    kind = new.get("type")
    if (kind == "array" or (isinstance(kind, list) and "array" in kind)) and not isinstance(new.get("items"), dict):
        new |= {"maxItems": len(new.get("prefixItems", []))} if new.get("items") is False else {}
        new["items"] = {}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(new.get(exclusive), bool) and new.pop(exclusive) and bound in new:
            new[exclusive] = new.pop(bound)
    if re.search(r"\\[pPk]|\(\?<\w", str(new.get("pattern"))):
        # Providers read patterns with Python's `re`, or less.
        new["description"] = f"{new.get('description', '')} Must match {new.pop('pattern')}".strip()
    return new


def signature(schema: JsonSchema) -> str:
    """A schema in a fraction of its tokens, as `(path: string, lines?: [integer])`."""
    return _shape(schema, schema.get("$defs", {}), _MAX_SIGNATURE_DEPTH)


def _shape(schema: Any, definitions: JsonSchema, depth: int) -> str:
    if not isinstance(schema, dict) or not depth:
        return "any"
    if "$ref" in schema:
        return _shape(definitions.get(schema["$ref"].rpartition("/")[2]), definitions, depth - 1)
    if "enum" in schema:
        return "|".join(json.dumps(each, ensure_ascii=False) for each in schema["enum"])
    if options := schema.get("anyOf"):
        return "|".join(dict.fromkeys(_shape(each, definitions, depth) for each in options if each != {"type": "null"}))
    if fields := schema.get("properties"):
        required = schema.get("required", ())
        return (
            "("
            + ", ".join(
                f"{name}{'' if name in required else '?'}: {_shape(each, definitions, depth - 1)}"
                + (f" /* {each['description']} */" if isinstance(each, dict) and "description" in each else "")
                for name, each in fields.items()
            )
            + ")"
        )
    kind = schema.get("type", "any")
    return f"[{_shape(schema.get('items'), definitions, depth - 1)}]" if kind == "array" else as_text(kind)
