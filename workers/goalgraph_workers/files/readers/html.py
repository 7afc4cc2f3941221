"""The visible text of a web page, with headings, lists and tables marked as in Markdown."""

import re
from typing import Any

from lxml import etree

from goalgraph_shared.text import WORLDWIDE, decode_text
from goalgraph_workers.files.readers.document import Document, Unreadable

_UNSEEN = {"script", "style", "template", "svg", "noscript"}
_BLOCKS = {"title", "p", "pre", "blockquote", "table", "ul", "ol", "dl", "section", "article", "figure", "hr"}
_LINES = {"div", "br", "li", "tr", "dt", "dd", "caption", "header", "footer", "nav", "aside", "address", "option"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}


def read(path: str, content: bytes) -> Document:
    parser = etree.HTMLParser(target=_Page(), huge_tree=True)
    parser.feed(decode_text(content, WORLDWIDE) or " ")
    text = str(parser.close())
    if not text and content.strip():
        raise Unreadable(path, "the page has no text outside its scripts and pictures; read_file with raw shows them")
    return Document(text + "\n")


class _Page:
    """Takes the parser's events, so that no depth of nesting is too deep."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open: list[tuple[bool, bool, bool]] = [(False, False, False)]
        """For each open element: whether its text is unseen, preformatted, and in a table's cell."""
        self._breaks, self._prefix, self._cells = 0, "", 0

    def start(self, tag: str, attributes: Any) -> None:
        is_unseen, is_preformatted, is_in_cell = self._open[-1]
        self._break_at(tag)
        if tag == "tr":
            self._cells = 0
        elif tag in ("td", "th"):
            self._prefix += " | " if self._cells else ""
            self._cells += 1
        elif not is_in_cell and (tag in _HEADINGS or tag == "li"):
            self._prefix = _HEADINGS.get(tag, "- ")
        is_unseen = is_unseen or tag in _UNSEEN or "hidden" in attributes
        self._open.append((is_unseen, is_preformatted or tag == "pre", is_in_cell or tag in ("td", "th")))

    def end(self, tag: str) -> None:
        self._open.pop()
        self._break_at(tag)
        if tag in _HEADINGS or tag in ("li", "tr"):
            self._prefix = ""

    def data(self, text: str) -> None:
        is_unseen, is_preformatted, _ = self._open[-1]
        if not is_preformatted:
            text = re.sub(r"\s+", " ", text)
            if self._breaks or self._prefix or not self._pieces or self._pieces[-1].endswith(" "):
                text = text.lstrip()
        if text and not is_unseen:
            if self._pieces and (self._breaks or self._prefix):
                self._pieces[-1] = self._pieces[-1].rstrip()
            self._pieces.append("\n" * self._breaks + self._prefix + text)
            self._breaks, self._prefix = 0, ""

    def close(self) -> str:
        return "".join(self._pieces).strip()

    def _break_at(self, tag: str) -> None:
        breaks = 2 if tag in _BLOCKS or tag in _HEADINGS else 1 if tag in _LINES else 0
        if self._open[-1][2] and tag not in ("table", "tr"):
            self.data(" " if breaks else "")
        else:
            self._breaks = max(self._breaks, breaks)
