"""Changing a text file while it keeps its encoding and its line endings."""

import codecs
import re
from collections import Counter

from goalgraph_shared.text import detect_encoding
from goalgraph_shared.toolkit import ToolError

_BREAK = re.compile(r"\r\n|\r|\n")
_BOM = "\ufeff"


class TextFile:
    def __init__(self, path: str, content: bytes) -> None:
        self._path, self._encoding = path, detect_encoding(content).removesuffix("-sig")
        # An encoding that reads a byte order mark as a character writes it back as it was.
        if self._encoding in ("utf-16", "utf-32"):
            self._encoding += "-le" if content.startswith(codecs.BOM_UTF16_LE) else "-be"
        # Bytes that the encoding does not know come back as they were.
        self._errors = "replace" if self._encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        self._text = content.decode(self._encoding, self._errors)

    def with_text(self, text: str) -> bytes:
        """New content in this file's manner, or in UTF-8 if its encoding lacks a character."""
        text = text if "\r" in text else text.replace("\n", _usual_break(self._text))
        if self._text.startswith(_BOM):
            text = _BOM + text.removeprefix(_BOM)
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:
            return text.encode()

    def with_replacement(self, old: str, new: str) -> bytes:
        if not old:
            raise ToolError("the old text is empty; quote the place to change, or use write_file")
        pattern = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, _BREAK.split(old))))
        if (found := pattern.search(self._text)) is None:
            raise ToolError(f"the old text is not in {self._path}; {self._hint(old)}")
        if (again := pattern.search(self._text, found.start() + 1)) is not None:
            lines = " and ".join(str(self._line_of(each.start())) for each in (found, again))
            raise ToolError(f"the old text stands more than once in {self._path}, at lines {lines}; quote more of it")
        new = _BREAK.sub(_usual_break(found[0] if _BREAK.search(old) else self._text), new)
        try:
            return (self._text[: found.start()] + new + self._text[found.end() :]).encode(self._encoding, self._errors)
        except UnicodeEncodeError as error:
            sign = error.object[error.start]
            raise ToolError(
                f"{self._path} is in {self._encoding}, which has no {sign!r}; write it another way"
            ) from None

    def _hint(self, old: str) -> str:
        words = old.split()
        if words and (near := re.search(r"\s+".join(map(re.escape, words)), self._text)):
            return f"with other white space it stands at line {self._line_of(near.start())}; copy it from there"
        return "read the file and copy the text exactly"

    def _line_of(self, offset: int) -> int:
        return len(_BREAK.findall(self._text, 0, offset)) + 1


def _usual_break(text: str) -> str:
    counts = Counter(match[0] for match in _BREAK.finditer(text))
    return counts.most_common(1)[0][0] if counts else "\n"
