"""A document is cut into passages of about a paragraph, each of which says where it stands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import Document, suffix_of
from goalgraph_workers.files.readers.formats import reader_of

MAX_PASSAGE_CHARS = 900
_MIN_PASSAGE_CHARS = 200
_MAX_TITLE_LINES = 20
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_TABLE_ROW = re.compile(r"\w.*[,;|\t].*\w")


class Passage(TypedDict):
    path: str
    place: str
    text: str


@dataclass(frozen=True)
class Piece:
    place: str
    heading: str
    text: str
    """The text is word for word as in the document, so that it can be quoted."""


def cut(path: str, document: Document) -> Iterator[Piece]:
    lines = document.text.split("\n")
    has_headings = suffix_of(path) in (".md", ".markdown") or reader_of(path) in ("html", "office")
    has_header_row = suffix_of(path) in (".csv", ".tsv") or reader_of(path) == "workbook"
    for label, start, end in document.parts():
        heading = ""
        if has_header_row:
            heading = next(filter(_TABLE_ROW.search, lines[start:end][:_MAX_TITLE_LINES]), "")
        for first, last in _spans(lines, start, end, has_headings):
            if has_headings and (match := _HEADING.match(lines[first])):
                heading = match[1]
            text = "\n".join(lines[first : last + 1]).rstrip()
            place = [label, _line_numbers(first, last)]
            if heading not in text:
                place.append(f"under: {shorten(heading, 120)}")
            for part in _within_size(text):
                yield Piece(", ".join(filter(None, place)), heading[:300], part)


def _line_numbers(first: int, last: int) -> str:
    if first == last:
        return f"line {first + 1}"
    return f"lines {first + 1}-{last + 1}"


def _spans(lines: list[str], start: int, end: int, has_headings: bool) -> Iterator[tuple[int, int]]:
    """Short paragraphs join the next, and a heading stays with what follows it."""
    first = last = start
    size = 0
    has_body = False
    is_in_code = False
    for number in range(start, end):
        line = lines[number]
        if not line.strip():
            continue
        if line.startswith("```"):
            is_in_code = not is_in_code
        is_heading = has_headings and not is_in_code and _HEADING.match(line) is not None
        begins_paragraph = number > last + 1 and size >= _MIN_PASSAGE_CHARS
        if has_body and (is_heading or begins_paragraph or size + len(line) > MAX_PASSAGE_CHARS):
            yield first, last
            size = 0
            has_body = False
        if size == 0:
            first = number
        last = number
        size += len(line) + 1
        has_body = has_body or not is_heading
    if size:
        yield first, last


def _within_size(text: str) -> Iterator[str]:
    """A very long line is cut after a sentence, or failing that after a word."""
    if len(text) <= MAX_PASSAGE_CHARS + _MIN_PASSAGE_CHARS:
        yield text
        return
    at = 0
    while len(text) - at > MAX_PASSAGE_CHARS + _MIN_PASSAGE_CHARS:
        ends = (text.rfind(sign, at + _MIN_PASSAGE_CHARS, at + MAX_PASSAGE_CHARS) for sign in (". ", "。", " "))
        end = next((each + 1 for each in ends if each >= 0), at + MAX_PASSAGE_CHARS)
        yield text[at:end].strip()
        at = end
    yield text[at:].strip()
