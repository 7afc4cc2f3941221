"""The visible text of a web page, with headings, lists and tables marked as in Markdown."""

import re
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from goalgraph_shared.text import WORLDWIDE, decode_text
from goalgraph_workers.files.readers.document import Mark, Unreadable, check_box, item_label, table_row
from goalgraph_workers.files.readers.reading import Reading

_UNSEEN = {"script", "style", "template", "svg", "noscript"}
_BLOCKS = {"title", "p", "pre", "blockquote", "table", "ul", "ol", "dl", "section", "article", "figure", "hr"}
_LINES = {"div", "br", "li", "tr", "dt", "dd", "caption", "header", "footer", "nav", "aside", "address", "option"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_MARKERS = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MAX_SPAN = 1_000
# These signs mark where a word, a line or a paragraph must end. Many in a row count as the largest of them.
_SPACE = "\x1f"
_LINE = "\x1e"
_PARAGRAPH = "\x1d"
_BREAKS = _SPACE + _LINE + _PARAGRAPH
_EDGES = dict.fromkeys(_LINES, _LINE) | dict.fromkeys([*_BLOCKS, *_HEADINGS], _PARAGRAPH)


def read(path: str, content: bytes, reading: Reading) -> str:
    text = visible_text(decode_text(content, WORLDWIDE))
    if not text and content.strip():
        raise Unreadable(path, "the page has no text outside its scripts and pictures; read_file with raw shows them")
    return text


def visible_text(source: str) -> str:
    parser = etree.HTMLParser(target=_Page(), huge_tree=True)
    parser.feed(source or " ")
    return str(parser.close())


@dataclass
class _Cell:
    text: str
    columns: int = 1
    rows: int = 1


@dataclass
class _Element:
    tag: str
    attributes: Any
    is_preformatted: bool
    pieces: list[str] = field(default_factory=list)
    cells: list[_Cell] = field(default_factory=list)
    """A row's cells."""
    spanning: dict[int, _Cell] = field(default_factory=dict)
    """By column, a table's cells that go on into the next row, each with the number of rows that are left."""
    items: int = 0
    """How far a list has counted from its start."""

    def number(self, name: str, default: int = 1) -> int:
        given = self.attributes.get(name, "").strip()
        return int(given) if re.fullmatch("[0-9]{1,9}", given) else default

    def span(self, name: str) -> int:
        return min(self.number(name) or 1, _MAX_SPAN)


class _Page:
    """A page takes the parser's events and does not recurse, so that no depth of nesting is too deep."""

    def __init__(self) -> None:
        self._open = [_Element("", {}, False)]

    def start(self, tag: str, attributes: Any) -> None:
        is_preformatted = tag == "pre" or self._open[-1].is_preformatted
        self._open.append(_Element(tag, dict(attributes), is_preformatted))

    def data(self, text: str) -> None:
        if not self._open[-1].is_preformatted:
            text = re.sub(r"\s+", _SPACE, text)
        self._open[-1].pieces.append(text)

    def end(self, tag: str) -> None:
        element = self._open.pop()
        style = element.attributes.get("style", "")
        if tag in _UNSEEN or "hidden" in element.attributes or _HIDING.search(style):
            return
        text = "".join(element.pieces)
        if tag in ("s", "del", "strike") or "line-through" in style:
            text = Mark.STRUCK.around(text)
        if tag == "sup":
            text = Mark.RAISED.around(text)
        elif tag == "input":
            text = _SPACE + _input_value(element.attributes) + _SPACE
        elif tag == "option" and "selected" in element.attributes:
            text = f"{check_box(True)} {text}"
        elif tag in ("td", "th"):
            self._nearest("tr").cells.append(_Cell(text, element.span("colspan"), element.span("rowspan")))
            return
        elif element.cells:
            text += _row(element.cells, self._nearest("table").spanning)
        elif (tag == "li" or tag in _HEADINGS) and text.strip():
            text = (_HEADINGS.get(tag) or self._label(element)) + text.lstrip(_BREAKS)
        edge = _EDGES.get(tag, "")
        self._open[-1].pieces.append(edge + text + edge)

    def close(self) -> str:
        return re.sub(f"[{_BREAKS}]+", _white_space, "".join(self._open[0].pieces)).strip()

    def _label(self, item: _Element) -> str:
        owner = self._nearest("ol", "ul")
        number = item.number("value", owner.number("start") + owner.items)
        owner.items = number - owner.number("start") + 1
        marker = "bullet"
        if owner.tag == "ol":
            marker = _MARKERS.get(owner.attributes.get("type"), "decimal")
        return item_label(marker, number) + " "

    def _nearest(self, *tags: str) -> _Element:
        return next((each for each in reversed(self._open) if each.tag in tags), self._open[-1])


def _white_space(breaks: re.Match[str]) -> str:
    if _PARAGRAPH in breaks[0]:
        return "\n\n"
    if _LINE in breaks[0]:
        return "\n"
    return " "


def _input_value(attributes: Any) -> str:
    kind = attributes.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return check_box("checked" in attributes)
    if kind in ("hidden", "password"):
        return ""
    return str(attributes.get("value", ""))


def _row(cells: list[_Cell], spanning: dict[int, _Cell]) -> str:
    """A cell that spans rows stands in each of them. One that spans columns stands in the first."""
    at = 0
    for cell in cells:
        while at in spanning:
            at += 1
        spanning[at] = cell
        spanning.update({at + offset: _Cell("", rows=cell.rows) for offset in range(1, cell.columns)})
    texts = [""] * (max(spanning) + 1)
    for at, cell in list(spanning.items()):
        texts[at] = cell.text
        cell.rows -= 1
        if cell.rows == 0:
            del spanning[at]
    # A table that only arranges the page holds whole tables or articles in its cells.
    if len(texts) == 1 or any(_LINE in text and " | " in text for text in texts):
        return _LINE.join(texts)
    return table_row(texts)
