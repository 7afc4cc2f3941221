"""YAML built from parser events, so that limits hold before anything is expanded.

Scalars follow YAML 1.2: `no`, `on`, dates and `007` stay text.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.problems import Place
from goalgraph_shared.text import pasting_hint

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, bool | None] = {"": None, "~": None}
for _word, _meaning in (("null", None), ("true", True), ("false", False)):
    _WORDS |= dict.fromkeys((_word, _word.title(), _word.upper()), _meaning)
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


class BrokenDocument(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class _Open:
    value: Any
    anchor: str | None
    size_before: int
    place: Place
    key: str | None = None
    height: int = 1


def read_yaml(text: str, limits: Limits, lines: dict[Place, int] | None = None) -> Any:
    """The document's data. If `lines` is given, it receives the line of every place."""
    try:
        return _Reader(limits, lines).read(text)
    except yaml.MarkedYAMLError as error:
        line = getattr(error.problem_mark, "line", 0)
        source = "".join(text.splitlines()[line : line + 1])
        hint = pasting_hint("\n".join(text.splitlines()[max(0, line - 1) : line + 1]))
        if "nesting depth" in str(error.problem):  # The parser looks ahead, and has a higher limit of its own.
            raise BrokenDocument(line + 1, f"is nested deeper than the limit of {limits.nesting} levels") from None
        if "\t" in source:
            hint = "; indent with spaces, not tabs"
        elif not hint and ("${" in source or "*" in source or source.count(": ") > 1):
            hint = "; put quotes around a value that holds '${', '*' or ': '"
        raise BrokenDocument(line + 1, f"{error.problem} {error.context or ''}".strip() + hint) from None
    except yaml.YAMLError as error:
        raise BrokenDocument(1, f"is not YAML or JSON: {str(error).splitlines()[0]}") from None


class _Reader:
    def __init__(self, limits: Limits, lines: dict[Place, int] | None) -> None:
        self.limits, self.lines = limits, lines
        self.documents: list[Any] = []
        self.stack = [_Open(self.documents, None, 0, ())]
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = 0
        self.line = 1

    def read(self, text: str) -> Any:
        for event in yaml.parse(text, Loader=_LOADER):
            self.line = getattr(event.start_mark, "line", 0) + 1
            if isinstance(event, yaml.ScalarEvent):
                self._scalar(event)
            elif isinstance(event, yaml.CollectionStartEvent):
                value: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
                self.stack.append(_Open(value, event.anchor, self.size, self._next_place()))
                self._grow(1, 0)
            elif isinstance(event, yaml.CollectionEndEvent):
                closed = self.stack.pop()
                if closed.anchor:
                    self.anchors[closed.anchor] = (closed.value, self.size - closed.size_before, closed.height)
                self._add(closed.value, closed.height)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in self.anchors:
                    raise BrokenDocument(self.line, f"*{event.anchor} names no anchor; quote it if it is text")
                value, size, height = self.anchors[event.anchor]
                self._grow(size, height)
                self._add(value, height)
        found = [document for document in self.documents if document is not None]
        if len(found) > 1:
            raise BrokenDocument(self.line, "holds several documents; keep one")
        return found[0] if found else None

    def _scalar(self, event: Any) -> None:
        top, text = self.stack[-1], event.value
        self._grow(len(text) + 1, 0)
        if isinstance(top.value, dict) and top.key is None:
            if text in top.value:
                raise BrokenDocument(self.line, f"the key {text!r} appears twice; remove one")
            top.key = text
            self._next_place()
            return
        self._next_place()
        value: Any = text
        if event.tag and event.tag.startswith("!") and not text:
            value = event.tag  # An unquoted exclusion, such as !tests/**.
        elif event.implicit[0]:
            value = plain_scalar(text)
        if event.anchor:
            self.anchors[event.anchor] = (value, len(text) + 1, 0)
        self._add(value, 0)

    def _next_place(self) -> Place:
        top = self.stack[-1]
        if self.lines is None or len(self.stack) == 1:
            return ()
        place = (*top.place, len(top.value) if isinstance(top.value, list) else top.key or "")
        self.lines.setdefault(place, self.line)
        return place

    def _grow(self, size: int, height: int) -> None:
        self.size += size
        if excess := self.limits.excess("plan_bytes", self.size):
            raise BrokenDocument(self.line, f"is too large with its aliases expanded: {excess}")
        if excess := self.limits.excess("nesting", len(self.stack) - 1 + height):
            raise BrokenDocument(self.line, f"is nested too deeply: {excess}")

    def _add(self, value: Any, height: int) -> None:
        top = self.stack[-1]
        top.height = max(top.height, height + 1)
        if isinstance(top.value, list):
            top.value.append(value)
        elif top.key is None:
            raise BrokenDocument(self.line, "a key must be text; put quotes around values with braces")
        else:
            merged = value if isinstance(value, list) else [value]
            if top.key == "<<" and all(isinstance(each, dict) for each in merged):
                top.value["<<"] = merged
            else:
                top.value[top.key] = value
            top.key = None
        if isinstance(value, dict) and isinstance(value.get("<<"), list):
            for defaults in value.pop("<<"):
                value.update({key: each for key, each in dict(defaults).items() if key not in value})


def plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
