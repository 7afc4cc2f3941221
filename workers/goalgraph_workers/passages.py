"""A document cut into pieces of about a paragraph, each of which says where it stands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from goalgraph_shared.text import shorten
from goalgraph_workers.readers.document import Document, suffix_of

_MIN_CHARS = 200
_MAX_CHARS = 900
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_WITH_HEADINGS = {".md", ".markdown", ".html", ".htm", ".xhtml", ".docx"}
_WITH_COLUMNS = {".csv", ".tsv", ".xlsx", ".xlsm"}


@dataclass(frozen=True)
class Piece:
    place: str
    heading: str
    text: str
    """Word for word as in the document, so that it can be quoted."""


def cut(path: str, document: Document) -> Iterator[Piece]:
    lines, suffix = document.text.split("\n"), suffix_of(path)
    parts = document.parts or {"": 0}
    for (label, start), end in zip(parts.items(), [*list(parts.values())[1:], len(lines)], strict=True):
        heading = ""
        if suffix in _WITH_COLUMNS:
            heading = next((line for line in lines[start:end][:20] if re.search(r"\w.*[,;|\t].*\w", line)), "")
        for first, last in _spans(lines, start, end, suffix in _WITH_HEADINGS):
            if suffix in _WITH_HEADINGS and (match := _HEADING.match(lines[first])):
                heading = match[1]
            text = "\n".join(lines[first : last + 1]).rstrip()
            span = f"line {first + 1}" if first == last else f"lines {first + 1}-{last + 1}"
            above = f"under: {shorten(heading, 120)}" if heading not in text else ""
            for part in _within_size(text):
                yield Piece(", ".join(filter(None, [label, span, above])), heading[:300], part)


def _spans(lines: list[str], start: int, end: int, has_headings: bool) -> Iterator[tuple[int, int]]:
    """Short paragraphs join the next, and a heading stays with what follows it."""
    first, last, size, has_body, is_fenced = start, start, 0, False, False
    for number in range(start, end):
        if not (line := lines[number]).strip():
            continue
        is_fenced ^= line.startswith("```")
        is_heading = has_headings and not is_fenced and _HEADING.match(line) is not None
        is_paragraph = number > last + 1 and size >= _MIN_CHARS
        if has_body and (is_heading or is_paragraph or size + len(line) > _MAX_CHARS):
            yield first, last
            size, has_body = 0, False
        first, last = (first if size else number), number
        size, has_body = size + len(line) + 1, has_body or not is_heading
    if size:
        yield first, last


def _within_size(text: str) -> Iterator[str]:
    """A very long line is cut after a sentence, or failing that after a word."""
    at = 0
    while len(text) - at > _MAX_CHARS + _MIN_CHARS:
        ends = (text.rfind(sign, at + _MIN_CHARS, at + _MAX_CHARS) for sign in (". ", "。", " "))
        end = next((each + 1 for each in ends if each >= 0), at + _MAX_CHARS)
        yield text[at:end].strip()
        at = end
    yield text[at:].strip() if at else text
