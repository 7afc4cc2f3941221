"""YAML built from parser events, so that limits hold before anything is expanded.

Scalars follow YAML 1.2: `no`, `on`, dates and `007` stay text.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.problems import Place
from goalgraph_shared.text import pasting_hint

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CONSTANTS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_MERGE_KEY = "<<"
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


class BrokenDocument(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class _OpenCollection:
    """A list or a mapping whose end has not been read yet."""

    value: Any
    anchor: str | None
    size_before: int
    """The size of the document up to the collection's start."""
    place: Place
    pending_key: str | None = None
    """The key of a mapping whose value comes next."""
    depth: int = 1


class _Anchored(NamedTuple):
    """A value that an alias may repeat, with what each repeat counts towards the limits."""

    value: Any
    size: int
    depth: int


def read_yaml(text: str, limits: Limits, lines: dict[Place, int] | None = None) -> Any:
    """Return the document's data. If `lines` is given, it receives the line of every place."""
    try:
        return _Reader(limits, lines).read(text)
    except yaml.MarkedYAMLError as error:
        line = getattr(error.problem_mark, "line", 0) + 1
        if "nesting depth" in str(error.problem):  # The parser looks ahead, and has a higher limit of its own.
            raise BrokenDocument(line, f"is nested deeper than the limit of {limits.nesting} levels") from None
        problem = f"{error.problem} {error.context or ''}".strip()
        raise BrokenDocument(line, problem + _syntax_hint(text, line)) from None
    except yaml.YAMLError as error:
        raise BrokenDocument(1, f"is not YAML or JSON: {str(error).splitlines()[0]}") from None


def _syntax_hint(text: str, line: int) -> str:
    """Guess the remedy for a syntax error from the line at which it was found, and from the line before."""
    lines = text.splitlines()
    broken_line = "".join(lines[line - 1 : line])
    if "\t" in broken_line:
        return "; indent with spaces, not tabs"
    hint = pasting_hint("\n".join(lines[max(0, line - 2) : line]))
    if hint:
        return hint
    if "${" in broken_line or "*" in broken_line or broken_line.count(": ") > 1:
        return "; put quotes around a value that holds '${', '*' or ': '"
    return ""


class _Reader:
    def __init__(self, limits: Limits, lines: dict[Place, int] | None) -> None:
        self._limits = limits
        self._lines = lines
        self._documents: list[Any] = []
        self._open = [_OpenCollection(self._documents, anchor=None, size_before=0, place=())]
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0
        """The size of the document so far, with its aliases expanded."""
        self._line = 1

    def read(self, text: str) -> Any:
        for event in yaml.parse(text, Loader=_LOADER):
            self._line = getattr(event.start_mark, "line", 0) + 1
            if isinstance(event, yaml.ScalarEvent):
                self._read_scalar(event)
            elif isinstance(event, yaml.MappingStartEvent):
                self._start_collection({}, event.anchor)
            elif isinstance(event, yaml.SequenceStartEvent):
                self._start_collection([], event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                self._end_collection()
            elif isinstance(event, yaml.AliasEvent):
                self._read_alias(event)
        documents = [document for document in self._documents if document is not None]
        if not documents:
            return None
        if len(documents) > 1:
            raise BrokenDocument(self._line, "holds several documents; keep one")
        return documents[0]

    def _read_scalar(self, event: Any) -> None:
        size = len(event.value) + 1
        self._count_towards_limits(size, depth=0)
        parent = self._open[-1]
        if isinstance(parent.value, dict) and parent.pending_key is None:
            self._read_key(parent, event.value)
            return
        self._note_place()
        value = _scalar_value(event)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, size, depth=0)
        self._add_to_parent(value, depth=0)

    def _read_key(self, mapping: _OpenCollection, key: str) -> None:
        if key in mapping.value:
            raise BrokenDocument(self._line, f"the key {key!r} appears twice; remove one")
        mapping.pending_key = key
        self._note_place()

    def _read_alias(self, event: Any) -> None:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise BrokenDocument(self._line, f"*{event.anchor} names no anchor; quote it if it is text")
        self._count_towards_limits(anchored.size, anchored.depth)
        self._add_to_parent(anchored.value, anchored.depth)

    def _start_collection(self, empty: Any, anchor: str | None) -> None:
        place = self._note_place()
        self._open.append(_OpenCollection(empty, anchor, self._size, place))
        self._count_towards_limits(size=1, depth=0)

    def _end_collection(self) -> None:
        ended = self._open.pop()
        if isinstance(ended.value, dict):
            _apply_merge_key(ended.value)
        if ended.anchor:
            self._anchors[ended.anchor] = _Anchored(ended.value, self._size - ended.size_before, ended.depth)
        self._add_to_parent(ended.value, ended.depth)

    def _note_place(self) -> Place:
        """Note the line of the value that comes next, and return its place."""
        is_whole_document = len(self._open) == 1
        if self._lines is None or is_whole_document:
            return ()
        parent = self._open[-1]
        if isinstance(parent.value, list):
            place = (*parent.place, len(parent.value))
        else:
            place = (*parent.place, parent.pending_key or "")
        self._lines.setdefault(place, self._line)
        return place

    def _count_towards_limits(self, size: int, depth: int) -> None:
        self._size += size
        if excess := self._limits.excess("plan_bytes", self._size):
            raise BrokenDocument(self._line, f"is too large with its aliases expanded: {excess}")
        if excess := self._limits.excess("nesting", len(self._open) - 1 + depth):
            raise BrokenDocument(self._line, f"is nested too deeply: {excess}")

    def _add_to_parent(self, value: Any, depth: int) -> None:
        parent = self._open[-1]
        parent.depth = max(parent.depth, depth + 1)
        if isinstance(parent.value, list):
            parent.value.append(value)
            return
        if parent.pending_key is None:
            raise BrokenDocument(self._line, "a key must be text; put quotes around values with braces")
        parent.value[parent.pending_key] = value
        parent.pending_key = None


def _apply_merge_key(mapping: dict[str, Any]) -> None:
    """`<<` gives one mapping of defaults, or a list of them. With any other value it is an ordinary key."""
    if _MERGE_KEY not in mapping:
        return
    sources = mapping[_MERGE_KEY]
    if not isinstance(sources, list):
        sources = [sources]
    if not all(isinstance(source, dict) for source in sources):
        return
    del mapping[_MERGE_KEY]
    for source in sources:
        for key, value in source.items():
            mapping.setdefault(key, value)


def _scalar_value(event: Any) -> Any:
    if event.tag and event.tag.startswith("!") and not event.value:
        return event.tag  # YAML takes an unquoted exclusion, such as !tests/**, for a tag.
    is_unquoted = event.implicit[0]
    if is_unquoted:
        return plain_scalar(event.value)
    return event.value


def plain_scalar(text: str) -> Any:
    """Return what a scalar without quotes means."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return text
