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
# Where a line or a paragraph must end. Many in a row count as the largest of them.
_LINE, _PARAGRAPH = "\x1e", "\x1d"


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
class _Element:
    tag: str
    attributes: Any
    is_preformatted: bool
    pieces: list[str] = field(default_factory=list)
    cells: list[tuple[str, int, int]] = field(default_factory=list)
    """Of a row: the text of each, and the columns and rows that it spans."""
    above: dict[int, tuple[str, int]] = field(default_factory=dict)
    """Of a table: by column, the text of a cell that spans rows, and how many are left."""
    items: int = 0

    def number(self, name: str, default: int = 1) -> int:
        given = self.attributes.get(name, "").strip()
        return int(given) if re.fullmatch("[0-9]{1,9}", given) else default


class _Page:
    """Takes the parser's events, so that no depth of nesting is too deep."""

    def __init__(self) -> None:
        self._open = [_Element("", {}, False)]

    def start(self, tag: str, attributes: Any) -> None:
        self._open.append(_Element(tag, dict(attributes), tag == "pre" or self._open[-1].is_preformatted))

    def data(self, text: str) -> None:
        self._open[-1].pieces.append(text if self._open[-1].is_preformatted else re.sub(r"\s+", "\x1f", text))

    def end(self, tag: str) -> None:
        element = self._open.pop()
        attributes, text = element.attributes, "".join(element.pieces)
        style = attributes.get("style", "")
        if tag in _UNSEEN or "hidden" in attributes or _HIDING.search(style):
            return
        if tag in ("s", "del", "strike") or "line-through" in style:
            text = Mark.STRUCK.around(text)
        if tag == "sup":
            text = Mark.RAISED.around(text)
        elif tag == "input":
            kind = attributes.get("type", "text").lower()
            is_box, is_shown = kind in ("checkbox", "radio"), kind not in ("hidden", "password")
            text = f"\x1f{check_box('checked' in attributes) if is_box else attributes.get('value', '') * is_shown}\x1f"
        elif tag == "option" and "selected" in attributes:
            text = f"{check_box(True)} {text}"
        elif tag in ("td", "th"):
            spans = (min(element.number(name) or 1, _MAX_SPAN) for name in ("colspan", "rowspan"))
            self._nearest("tr").cells.append((text, next(spans), next(spans)))
            return
        elif element.cells:
            text += _row(element.cells, self._nearest("table").above)
        elif (tag == "li" or tag in _HEADINGS) and text.strip():
            text = (_HEADINGS.get(tag) or self._label(element)) + text.lstrip("\x1d\x1e\x1f")
        edge = _PARAGRAPH if tag in _BLOCKS or tag in _HEADINGS else _LINE if tag in _LINES else ""
        self._open[-1].pieces.append(edge + text + edge)

    def close(self) -> str:
        def space(match: re.Match[str]) -> str:
            return "\n\n" if _PARAGRAPH in match[0] else "\n" if _LINE in match[0] else " "

        return re.sub("[\x1d-\x1f]+", space, "".join(self._open[0].pieces)).strip()

    def _label(self, item: _Element) -> str:
        owner = self._nearest("ol", "ul")
        number = item.number("value", owner.number("start") + owner.items)
        owner.items = number - owner.number("start") + 1
        marker = _MARKERS.get(owner.attributes.get("type"), "decimal") if owner.tag == "ol" else "bullet"
        return item_label(marker, number) + " "

    def _nearest(self, *tags: str) -> _Element:
        return next((each for each in reversed(self._open) if each.tag in tags), self._open[-1])


def _row(cells: list[tuple[str, int, int]], above: dict[int, tuple[str, int]]) -> str:
    """A cell that spans rows stands in each of them."""
    at = 0
    for text, columns, rows in cells:
        while at in above:
            at += 1
        above.update({at + offset: ("" if offset else text, rows) for offset in range(columns)})
    texts = [above.get(at, ("", 0))[0] for at in range(max(above) + 1)]
    for at, (text, rows) in list(above.items()):
        above[at] = text, rows - 1
        if rows == 1:
            del above[at]
    # A table that only arranges the page holds whole tables or articles in its cells.
    is_layout = len(texts) == 1 or any(_LINE in text and " | " in text for text in texts)
    return _LINE.join(texts) if is_layout else table_row(texts)
