"""References to fields that a tool's result cannot have.

A value's shape is the list of the schemas that it may fit. A path is refused only if it fits none of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.plans.graph import references_of
from goalgraph_shared.plans.references import Reference, find_references, whole_reference
from goalgraph_shared.plans.schemas import resolve_reference
from goalgraph_shared.problems import Problem, unknown

_ANY_INDEX = -1
_COMBINATORS = ("anyOf", "oneOf", "allOf")
_STRUCTURE = ("properties", "additionalProperties", "patternProperties", "items", "prefixItems")
_OPEN_ENDED = ("additionalProperties", "unevaluatedProperties")


@dataclass(frozen=True)
class _Form:
    """One schema that a value may fit."""

    schema: Any
    root: JsonSchema
    """The schema in which a `$ref` is looked up."""
    is_fanned_out: bool = False
    """The value is the output of a `for_each`: a list of values of this schema."""


_ANYTHING = _Form({}, {})


def missing_fields(plan: Plan, catalogue: Catalogue) -> Iterator[Problem]:
    """Check a plan whose references are well formed, and name tasks that exist."""
    specs = {spec.id: spec for spec in plan.tasks}
    for index, spec in enumerate(plan.tasks):
        for place, reference in references_of(spec):
            fault = _fault(_from_its_task(reference, spec), specs, catalogue)
            if fault:
                yield Problem(("tasks", index, *place), f"{reference}: {fault}")
    for place, reference in find_references(plan.result, ("result",)):
        fault = _fault(reference, specs, catalogue)
        if fault:
            yield Problem(place, f"{reference}: {fault}")


def _from_its_task(reference: Reference, spec: TaskSpec) -> Reference:
    """An item is an element of the list that its task runs over."""
    items = whole_reference(spec.for_each)
    if reference.name != "item" or items is None:
        return reference
    return Reference(items.name, (*items.path, _ANY_INDEX, *reference.path))


def _fault(reference: Reference, specs: dict[str, TaskSpec], catalogue: Catalogue) -> str | None:
    spec = specs.get(reference.name)
    if spec is None or spec.tool is None or not reference.path:
        return None
    # During a deployment, workers may offer several versions of a tool. The path need fit only one.
    schemas = [version.returns or {} for version in catalogue.versions(spec.role, spec.tool)]
    if not schemas:
        return None
    shape = [_Form(schema, schema, is_fanned_out=spec.for_each is not None) for schema in schemas]
    for part in reference.path:
        forms = _alternatives(shape)
        shape = [inner for form in forms for inner in _step(form, part)]
        if not shape:
            return f"in what {spec.tool} returns, {_describe_miss(forms, part)}"
    return None


def _alternatives(shape: list[_Form]) -> list[_Form]:
    """Follow references and unions down to plain schemas. The parts of an `allOf` count as alternatives too."""
    found = []
    seen = set()
    waiting = list(shape)
    while waiting:
        form = waiting.pop()
        if id(form.schema) in seen:
            continue
        seen.add(id(form.schema))
        branches = _branches(form)
        waiting += branches
        if not branches or any(keyword in form.schema for keyword in _STRUCTURE):
            found.append(form)
    return found or [_ANYTHING]


def _branches(form: _Form) -> list[_Form]:
    schema = form.schema
    if form.is_fanned_out or not isinstance(schema, dict):
        return []
    branches = [branch for keyword in _COMBINATORS for branch in _as_list(schema.get(keyword))]
    if "$ref" in schema:
        branches.append(resolve_reference(form.root, str(schema["$ref"])) or {})
    if "if" in schema or "dependentSchemas" in schema:
        branches.append({})
    return [_Form(branch, form.root) for branch in branches]


def _step(form: _Form, part: str | int) -> list[_Form]:
    """Give the shape of one field or element. It is empty if the value cannot have that."""
    if form.is_fanned_out:
        if isinstance(part, str):
            return []
        return [_Form(form.schema, form.root)]
    if not isinstance(form.schema, dict):
        return [_ANYTHING]
    if isinstance(part, str):
        schemas = _field_schemas(form.schema, part)
    else:
        schemas = _element_schemas(form.schema, part)
    return [_Form(schema, form.root) for schema in schemas]


def _field_schemas(schema: JsonSchema, name: str) -> list[Any]:
    """An object that lists its fields is taken to have no others, unless it says so."""
    if not _may_be("object", schema):
        return []
    fields = _fields_of(schema)
    if name in fields:
        return [fields[name]]
    if "patternProperties" in schema:
        return [{}]
    for keyword in _OPEN_ENDED:
        if schema.get(keyword, False) is not False:
            return [schema[keyword]]
    if fields or schema.get("additionalProperties") is False:
        return []
    return [{}]


def _element_schemas(schema: JsonSchema, index: int) -> list[Any]:
    if not _may_be("array", schema):
        return []
    first = _as_list(schema.get("prefixItems"))
    if 0 <= index < len(first):
        return [first[index]]
    is_tuple = bool(first) and schema.get("maxItems") == len(first)
    rest = [] if is_tuple else [schema.get("items", {})]
    if index == _ANY_INDEX:
        return [*first, *rest]
    return rest


def _may_be(kind: str, schema: JsonSchema) -> bool:
    return kind in _as_list(schema.get("type", kind))


def _fields_of(schema: Any) -> dict[str, Any]:
    if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
        return dict(schema["properties"])
    return {}


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def _describe_miss(forms: list[_Form], part: str | int) -> str:
    is_list = any(form.is_fanned_out or _may_be("array", form.schema) for form in forms)
    if isinstance(part, int):
        if is_list:
            return f"the list has no element {part}"
        return "there is no list at that place"
    fields = [name for form in forms if not form.is_fanned_out for name in _fields_of(form.schema)]
    if fields:
        return f"there is an {unknown('field', part, fields)}"
    if is_list:
        return f"there is a list at that place; take an element first, as in [0].{part}, or use 'for_each'"
    return f"there is no object at that place, and so no field {part!r}"
