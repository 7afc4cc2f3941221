"""`${id.a[0].b}` references: finding them, and substituting them once."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.plan import ID_PATTERN
from goalgraph_shared.jsondata import as_text, encode
from goalgraph_shared.problems import InvalidInput, Place, Problem, format_place, unknown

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
    return Reference(match[1], tuple(key or int(index) for key, index in _PART.findall(match[2])))


def whole_reference(template: object) -> Reference | None:
    token = _TOKEN.fullmatch(template) if isinstance(template, str) else None
    return _parse(token) if token and token[0] != "$${" else None


def find_references(template: Any, place: Place = ()) -> Iterator[tuple[Place, Reference]]:
    if isinstance(template, str):
        for token in _TOKEN.finditer(template):
            if token[0] != "$${":
                try:
                    yield place, _parse(token)
                except InvalidInput as error:
                    raise InvalidInput([Problem(place, str(error))]) from None
    elif isinstance(template, dict | list):
        # The limit on nesting bounds this recursion.
        for key, child in template.items() if isinstance(template, dict) else enumerate(template):
            yield from find_references(child, (*place, key))


def map_text(template: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(template, dict):
        return {key: map_text(child, change) for key, child in template.items()}
    if isinstance(template, list):
        return [map_text(child, change) for child in template]
    return change(template) if isinstance(template, str) else template


def escape(text: str) -> str:
    """Text as a template that gives back exactly that text."""
    return text.replace("${", "$${")


def fill(text: str, values: Mapping[str, Any], show: Callable[[Reference, Any], str], limits: Limits) -> str:
    """The text, with each reference replaced by what `show` makes of its value."""
    return _filled(text, _gather(text, lambda reference: show(reference, _look_up(reference, values)), limits))


def resolve(template: Any, values: Mapping[str, Any], limits: Limits) -> Any:
    """A reference alone keeps its JSON type; within text it becomes text."""
    found = _gather(template, lambda reference: _look_up(reference, values), limits)
    return map_text(template, lambda text: found[whole] if (whole := whole_reference(text)) else _filled(text, found))


def _filled(text: str, found: Mapping[Reference, Any]) -> str:
    return _TOKEN.sub(lambda token: "${" if token[0] == "$${" else as_text(found[_parse(token)]), text)


def _gather(template: Any, value_of: Callable[[Reference], Any], limits: Limits) -> dict[Reference, Any]:
    """Weighed before anything is copied, and name by name, so that `values` need hold only one at a time."""
    counts, found, size = Counter(reference for _, reference in find_references(template)), {}, 0
    for reference in sorted(counts, key=lambda each: each.name):
        value = found[reference] = value_of(reference)
        size += counts[reference] * len(value if isinstance(value, str) else encode(value))
        if excess := limits.excess("output_bytes", size):
            raise InvalidInput(f"what the references stand for is too large: {excess}")
    return found


def _look_up(reference: Reference, values: Mapping[str, Any]) -> Any:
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
