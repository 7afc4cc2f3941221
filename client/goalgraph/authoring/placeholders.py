"""What stands for a value while a plan function runs, and the conditions that are made from such values."""

import dataclasses
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from types import NoneType, UnionType
from typing import Any, NoReturn, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_typeddict

from goalgraph.authoring.mistakes import mistake
from goalgraph_shared.problems import Place, format_place, unknown

_MARK_WORD = "goalgraph_placeholder"
_MARK = re.compile(rf"<{_MARK_WORD} (\d+)>")
_KEY = re.compile(r"[^.\[\]{}]*[^.\[\]{}\s]")
_mark_numbers = count()


@dataclass(eq=False)
class Scope:
    """A plan function, or the body of an `each` or a `repeat` within it, for as long as it runs."""

    name: str
    parent: "Scope | None" = None
    marks: dict[int, "Placeholder"] = field(default_factory=dict)
    """The placeholders that have been put into text, by the numbers that stand for them there."""

    def lineage(self) -> Iterator["Scope"]:
        yield self
        if self.parent is not None:
            yield from self.parent.lineage()


running_scope: ContextVar[Scope | None] = ContextVar("running_scope", default=None)


@dataclass(eq=False)
class Source:
    """Where a placeholder's value will come from: an input, a task's output, an item or the turn before."""

    name: str
    scope: Scope
    may_be_null: bool = False
    """The task may be skipped, or may fail without stopping the plan."""


class _Unknown:
    """Python cannot work with a value that does not exist yet, so each attempt is told what to write instead."""

    def _refuse(self, what: str, remedy: str) -> NoReturn:
        raise mistake(f"{what} needs a value that exists only once the plan runs; {remedy}")

    def __bool__(self) -> NoReturn:
        remedy = "write `with when(condition):`, and join conditions with &, | and ~"
        self._refuse("a plain `if`, `while`, `and`, `or`, `not` or `in`", remedy)

    def __and__(self, other: object) -> "Condition":
        return Condition(["(", *as_condition(self).pieces, " && ", *as_condition(other).pieces, ")"])

    def __or__(self, other: object) -> "Condition":
        return Condition(["(", *as_condition(self).pieces, " || ", *as_condition(other).pieces, ")"])

    def __invert__(self) -> "Condition":
        return Condition(["!(", *as_condition(self).pieces, ")"])


class Condition(_Unknown):
    """A CEL expression, in pieces of which the placeholders get their names later."""

    def __init__(self, pieces: "list[str | Placeholder | Constant]") -> None:
        self.pieces = pieces

    def __format__(self, _: str) -> NoReturn:
        raise mistake("a comparison can stand only in when() and until; to pass it on, let a tool work it out")

    def __str__(self) -> NoReturn:
        self.__format__("")


@dataclass(frozen=True)
class Constant:
    """What a placeholder is compared with."""

    value: object


class Placeholder(_Unknown):
    """Its own attributes begin with an underscore, because all others are the fields of its value."""

    def __init__(self, source: Source, annotation: Any = Any, path: Place = ()) -> None:
        self._source = source
        self._annotation = annotation
        self._path = path

    def __repr__(self) -> str:
        if running_scope.get() is None:
            return f"<placeholder for {describe(self)}>"
        return str(self)

    def __str__(self) -> str:
        """Return a mark, by which the placeholder is found again in the text that it becomes a part of."""
        require_in_scope(self)
        number = next(_mark_numbers)
        self._source.scope.marks[number] = self
        return f"<{_MARK_WORD} {number}>"

    def __format__(self, specification: str) -> str:
        if specification:
            self._refuse(f"the format :{specification}", "drop it, or let a tool do the formatting")
        return str(self)

    def __getattr__(self, name: str) -> "Placeholder":
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, key: object) -> "Placeholder":
        if isinstance(key, int) and key >= 0:
            return Placeholder(self._source, element_type(self._annotation), (*self._path, key))
        if not isinstance(key, str) or has_mark(key):
            self._refuse("this index", "give a fixed key or a position from 0 up, or let a tool pick")
        if not _KEY.fullmatch(key):
            raise mistake(f"a plan cannot refer to the key {key!r}; let a tool pick it")
        name, annotation = _field_of(self, key)
        return Placeholder(self._source, annotation, (*self._path, name))

    def __add__(self, other: object) -> str:
        return self._joined(self, other)

    def __radd__(self, other: object) -> str:
        return self._joined(other, self)

    def _joined(self, first: object, second: object) -> str:
        if not _is_text(first) and not _is_text(second):
            self._calculate()
        return f"{first}{second}"

    def _compared(self, operator: str, other: object) -> Condition:
        """A comparison that looks into the output of a skipped task is false, where CEL would fail."""
        right = other if isinstance(other, Placeholder) else Constant(other)
        sides = [side for side in (self, other) if isinstance(side, Placeholder)]
        if operator in ("==", "!="):
            sides = [side for side in sides if side._path]
        return _unless_null(sides, Condition([self, f" {operator} ", right]))

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        return self._compared("==", other)

    def __ne__(self, other: object) -> Condition:  # type: ignore[override]
        return self._compared("!=", other)

    def __lt__(self, other: object) -> Condition:
        return self._compared("<", other)

    def __le__(self, other: object) -> Condition:
        return self._compared("<=", other)

    def __gt__(self, other: object) -> Condition:
        return self._compared(">", other)

    def __ge__(self, other: object) -> Condition:
        return self._compared(">=", other)

    def __iter__(self) -> NoReturn:
        self._refuse("a plain `for`, or unpacking,", "write `each(items, lambda item: ...)`")

    def __len__(self) -> NoReturn:
        self._refuse("len()", 'in a condition write CEL, as in f"size({items}) > 0", and elsewhere use a tool')

    def __contains__(self, _: object) -> NoReturn:
        self._refuse("`in`", """in a condition write CEL, as in f"'x' in {items}", and elsewhere use a tool""")

    def __hash__(self) -> NoReturn:
        self._refuse("a look-up in a dict or a set", "let a tool do it")

    def __call__(self, *_: object, **__: object) -> NoReturn:
        self._refuse(f"calling {describe(self)}()", "let a tool do it")

    def __index__(self) -> NoReturn:
        self._refuse("int() or range()", "for a loop write `repeat(...)` or `each(...)`, and otherwise use a tool")

    def _calculate(self, *_: object) -> NoReturn:
        self._refuse("arithmetic", 'let a tool do it, or in a condition write CEL, as in f"{cents} * 2 > 100"')

    __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _calculate
    __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _calculate
    __neg__ = __abs__ = __round__ = __float__ = _calculate


def describe(placeholder: Placeholder) -> str:
    return format_place((placeholder._source.name, *placeholder._path))


def require_in_scope(placeholder: Placeholder) -> None:
    scope = running_scope.get()
    home = placeholder._source.scope
    if scope is None or home not in scope.lineage():
        remedy = "return it from there, or pass it as an argument"
        raise mistake(f"{describe(placeholder)} belongs to {home.name}, and is used outside it; {remedy}")


def has_mark(text: str) -> bool:
    return _MARK_WORD in text.lower()


def split_text(text: str) -> list[str | Placeholder]:
    """Return the text's own words and the placeholders between them, in order."""
    pieces: list[str | Placeholder] = []
    for position, piece in enumerate(_MARK.split(text)):
        if position % 2:
            pieces.append(_marked(int(piece)))
        elif has_mark(piece):
            raise mistake("this text was changed after a placeholder was put into it; let a tool change it")
        elif piece:
            pieces.append(piece)
    return pieces


def _marked(number: int) -> Placeholder:
    running = running_scope.get()
    assert running is not None
    for scope in running.lineage():
        if number in scope.marks:
            return scope.marks[number]
    raise mistake("this text holds a placeholder from outside its plan or its each(); return the value from there")


def as_condition(given: object) -> Condition:
    """Text is CEL, and a placeholder alone holds as Python would have it: unless it is false, null, zero or empty."""
    if isinstance(given, Condition):
        return given
    if isinstance(given, str):
        return Condition(["(", *split_text(given), ")"])
    if not isinstance(given, Placeholder):
        raise mistake(
            f"this condition is {given!r:.80} before the plan has run; in place of `is None` write `== None`, "
            "and for what is known already use a plain `if`"
        )
    if given._annotation is bool:
        return _unless_null([given], Condition([given]))
    return _unless_null([given], Condition(["!(", given, " in [false, null, 0, 0.0, '', [], {}])"]))


def _unless_null(placeholders: list[Placeholder], condition: Condition) -> Condition:
    for placeholder in placeholders:
        if placeholder._source.may_be_null:
            condition = Condition(["(", Placeholder(placeholder._source), " != null && ", *condition.pieces, ")"])
    return condition


def _is_text(value: object) -> bool:
    if isinstance(value, Placeholder):
        return value._annotation is str
    return isinstance(value, str)


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) not in (Union, UnionType):
        return annotation
    choices = [choice for choice in get_args(annotation) if choice is not NoneType]
    return choices[0] if len(choices) == 1 else Any


def element_type(annotation: Any) -> Any:
    annotation = _without_none(annotation)
    if get_origin(annotation) is list:
        return get_args(annotation)[0]
    return Any


def _field_of(placeholder: Placeholder, key: str) -> tuple[str, Any]:
    """Return a field's name in JSON, and its type. A field that the value is known not to have is refused."""
    annotation = _without_none(placeholder._annotation)
    if annotation in (str, int, float, bool) or get_origin(annotation) is list:
        raise mistake(f"{describe(placeholder)} has no fields, and its methods cannot run in a plan; use a tool")
    fields = _fields_of(annotation)
    if fields is None:
        return key, Any
    if key not in fields:
        raise mistake(f"{describe(placeholder)}: {unknown('field', key, fields)}")
    return fields[key]


def _fields_of(annotation: Any) -> dict[str, tuple[str, Any]] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        stored = {name: (each.alias or name, each.annotation) for name, each in annotation.model_fields.items()}
        return stored | {name: (each.alias or name, Any) for name, each in annotation.model_computed_fields.items()}
    if not isinstance(annotation, type) or not (dataclasses.is_dataclass(annotation) or is_typeddict(annotation)):
        return None
    return {name: (name, hint) for name, hint in type_hints(annotation).items()} or None


def type_hints(annotated: Any, *, include_extras: bool = False) -> dict[str, Any]:
    """Return none if some name a type that is imported only for type checkers. The values then count as unknown."""
    try:
        return get_type_hints(annotated, include_extras=include_extras)
    except (NameError, TypeError):
        return {}
