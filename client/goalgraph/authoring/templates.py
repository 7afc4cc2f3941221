"""Python values that hold placeholders, and how they are written as references and as CEL."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_jsonable_python

from goalgraph.authoring.mistakes import mistake
from goalgraph.authoring.placeholders import Condition, Constant, Placeholder, has_mark, require_in_scope, split_text
from goalgraph_shared.plans.references import DOLLAR, Reference, escape

CEL_WORDS = frozenset(
    {"as", "break", "const", "continue", "else", "false", "for", "function", "if", "import", "in", "let", "loop"}
    | {"namespace", "null", "package", "return", "true", "var", "void", "while"}
)

Naming = Callable[[Placeholder], Reference]
"""Gives the reference by which one place in the plan knows a placeholder."""


@dataclass(eq=False)
class Text:
    pieces: list[str | Placeholder]


@dataclass(eq=False)
class Expression:
    pieces: list[str | Placeholder]


def as_template(value: Any) -> Any:
    """Return JSON data in which placeholders and `Text` stand for what is still to be written.

    This is done when the value is used, so that a mistake is reported at that line.
    """
    if isinstance(value, Placeholder):
        require_in_scope(value)
        return value
    if isinstance(value, Condition):
        return str(value)  # A condition refuses this, and says why.
    if isinstance(value, str):
        return Text(split_text(str.__str__(value)))
    if isinstance(value, list | tuple):
        return list(map(as_template, value))
    if isinstance(value, Mapping):
        return {str(as_constant(key)): as_template(each) for key, each in value.items()}
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return as_template({_json_name(name, fields): each for name, each in value})
    if dataclasses.is_dataclass(value):
        return as_template({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    if value is None or isinstance(value, int | float):
        return as_constant(value)
    return as_template(as_constant(value))


def _json_name(name: str, fields: Mapping[str, Any]) -> str:
    if name in fields and fields[name].alias:
        return str(fields[name].alias)
    return name


def as_constant(value: Any) -> Any:
    """Return JSON data for a place in which the plan format takes no reference."""
    refusal = "this must be known when the plan is written, so it cannot hold a placeholder; give a fixed value"
    try:
        data = to_jsonable_python(value, fallback=_refuse_placeholder)
    except _HoldsPlaceholder:
        raise mistake(refusal) from None
    except PydanticSerializationError as error:
        raise mistake(f"a plan holds only what JSON can: {error}") from None
    if has_mark(json.dumps(data)):
        raise mistake(refusal)
    return data


class _HoldsPlaceholder(Exception):
    pass


def _refuse_placeholder(value: object) -> None:
    if isinstance(value, Placeholder | Condition):
        raise _HoldsPlaceholder
    raise PydanticSerializationError(f"this is a {type(value).__name__}")


def as_expression(condition: Condition) -> Expression:
    pieces: list[str | Placeholder] = []
    for piece in condition.pieces:
        if isinstance(piece, Constant):
            pieces.append(json.dumps(as_constant(piece.value), ensure_ascii=False))
            continue
        if isinstance(piece, Placeholder):
            require_in_scope(piece)
        pieces.append(piece)
    return Expression(pieces)


def write(template: Any, naming: Naming) -> Any:
    """Return the template as the plan format has it."""
    if isinstance(template, Placeholder):
        return str(naming(template))
    if isinstance(template, Text):
        return _write_text(template, naming)
    if isinstance(template, Expression):
        return "".join(each if isinstance(each, str) else _in_cel(naming(each)) for each in template.pieces)
    if isinstance(template, list):
        return [write(each, naming) for each in template]
    if isinstance(template, dict):
        return {key: write(each, naming) for key, each in template.items()}
    return template


def _write_text(text: Text, naming: Naming) -> str:
    written = ""
    for piece in text.pieces:
        if isinstance(piece, str):
            written += escape(piece)
            continue
        # A dollar sign just before a reference would read as an escape, so it is written in its long form.
        without_dollars = written.rstrip("$")
        written = without_dollars + DOLLAR * (len(written) - len(without_dollars)) + str(naming(piece))
    return written


def _in_cel(reference: Reference) -> str:
    written = reference.name
    for part in reference.path:
        if isinstance(part, str) and part.isascii() and part.isidentifier() and part not in CEL_WORDS:
            written += f".{part}"
        else:
            written += f"[{json.dumps(part, ensure_ascii=False)}]"
    return written
