"""`${id.a[0].b}` references: finding them, and substituting them once."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.plan import ID_PATTERN
from goalgraph_shared.jsondata import as_text, encode
from goalgraph_shared.problems import InvalidInput, Place, Problem, format_place, unknown

_ESCAPED_OPENING = "$${"
DOLLAR = "${$}"
"""A dollar sign, for just before a reference, where a plain one would escape it."""
_LITERALS = {_ESCAPED_OPENING: "${", DOLLAR: "$"}
# A token is one of those literals, a whole reference, or an opening that is never closed.
_TOKEN = re.compile(r"\$\$\{|\$\{([^{}]*)\}|\$\{")
_REFERENCE = re.compile(rf"({ID_PATTERN})((?:\.[^.\[\]]+|\[\d{{1,9}}\])*)")
_PART = re.compile(r"\.([^.\[\]]+)|\[(\d+)\]")


class _Absent:
    """The output of a skipped or failed task. Every path into it gives null."""


ABSENT = _Absent()


@dataclass(frozen=True)
class Reference:
    name: str
    path: Place

    def __str__(self) -> str:
        return f"${{{format_place((self.name, *self.path))}}}"


def _parse(token: re.Match[str]) -> Reference:
    match = _REFERENCE.fullmatch((token[1] or "").strip())
    if match is None:
        raise InvalidInput(
            f"{token[0][:80]!r} is not a reference; write ${{id}} or ${{id.field[0]}}, or $${{ for a literal ${{"
        )
    path = tuple(key or int(index) for key, index in _PART.findall(match[2]))
    return Reference(match[1], path)


def whole_reference(template: object) -> Reference | None:
    """Return the reference if the template is one reference and nothing else."""
    if not isinstance(template, str):
        return None
    token = _TOKEN.fullmatch(template)
    if token is None or token[0] in _LITERALS:
        return None
    return _parse(token)


def find_references(template: Any, place: Place = ()) -> Iterator[tuple[Place, Reference]]:
    """Yield each reference in JSON data with its place. The limit on nesting bounds the recursion."""
    if isinstance(template, str):
        for token in _TOKEN.finditer(template):
            if token[0] in _LITERALS:
                continue
            try:
                yield place, _parse(token)
            except InvalidInput as error:
                raise InvalidInput([Problem(place, str(error))]) from None
    elif isinstance(template, dict):
        for key, child in template.items():
            yield from find_references(child, (*place, key))
    elif isinstance(template, list):
        for index, child in enumerate(template):
            yield from find_references(child, (*place, index))


def map_text(template: Any, change: Callable[[str], Any]) -> Any:
    """Apply `change` to each text in JSON data. Keys stay as they are."""
    if isinstance(template, dict):
        return {key: map_text(child, change) for key, child in template.items()}
    if isinstance(template, list):
        return [map_text(child, change) for child in template]
    if isinstance(template, str):
        return change(template)
    return template


def escape(text: str) -> str:
    """Turn text into a template that gives back exactly that text."""
    return text.replace("${", _ESCAPED_OPENING)


def fill(text: str, values: Mapping[str, Any], show: Callable[[Reference, Any], str], limits: Limits) -> str:
    """Replace each reference in the text by what `show` makes of its value."""

    def shown(reference: Reference) -> str:
        return show(reference, look_up(reference, values))

    return _substitute(text, _gather(text, shown, limits))


def resolve(template: Any, values: Mapping[str, Any], limits: Limits) -> Any:
    """Replace each reference in JSON data. A reference alone keeps its JSON type; within text it becomes text."""
    found = _gather(template, lambda reference: look_up(reference, values), limits)

    def resolve_text(text: str) -> Any:
        reference = whole_reference(text)
        if reference is not None:
            return found[reference]
        return _substitute(text, found)

    return map_text(template, resolve_text)


def _substitute(text: str, found: Mapping[Reference, Any]) -> str:
    def replacement(token: re.Match[str]) -> str:
        if token[0] in _LITERALS:
            return _LITERALS[token[0]]
        return as_text(found[_parse(token)])

    return _TOKEN.sub(replacement, text)


def _gather(template: Any, value_of: Callable[[Reference], Any], limits: Limits) -> dict[Reference, Any]:
    """Get each reference's value, and refuse a result that would be too large before anything is copied.

    The references go in the order of their names, so that a caller need keep only one task's output in memory.
    """
    uses = Counter(reference for _, reference in find_references(template))
    found = {}
    total_size = 0
    for reference in sorted(uses, key=attrgetter("name")):
        found[reference] = value_of(reference)
        total_size += uses[reference] * _size_of(found[reference])
        if excess := limits.excess("output_bytes", total_size):
            raise InvalidInput(f"what the references stand for is too large: {excess}")
    return found


def _size_of(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
    return len(encode(value))


def look_up(reference: Reference, values: Mapping[str, Any]) -> Any:
    """Return the value that a reference stands for, or raise `InvalidInput`."""
    value = values[reference.name]
    if value is ABSENT:
        return None
    for part in reference.path:
        if isinstance(value, dict) and isinstance(part, str):
            if part not in value:
                raise InvalidInput(f"{reference}: {unknown('field', part, value)}")
            value = value[part]
        elif isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
        else:
            raise InvalidInput(f"{reference}: there is no {part!r} in {as_text(value)[:200]!r}")
    return value
