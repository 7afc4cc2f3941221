"""Changing a text file while it keeps its encoding and its line endings."""

import codecs
import re
from collections import Counter

from goalgraph_shared.text import detect_encoding
from goalgraph_shared.toolkit import ToolError

_BREAK = re.compile(r"\r\n|\r|\n")
_ONE_WHOLE_BREAK = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_BOM = "\ufeff"


class TextFile:
    def __init__(self, path: str, content: bytes) -> None:
        self._path = path
        self._encoding = _encoding_that_keeps_bom(content)
        self._errors = "surrogateescape"  # Bytes that the encoding does not know come back as they were.
        if self._encoding.startswith(("utf-16", "utf-32")):
            self._errors = "replace"
        self._text = content.decode(self._encoding, self._errors)

    def with_text(self, text: str) -> bytes:
        """Encode new content in this file's manner, or in UTF-8 if its encoding lacks a character."""
        if "\r" not in text:
            text = text.replace("\n", _usual_break(self._text))
        if self._text.startswith(_BOM):
            text = _BOM + text.removeprefix(_BOM)
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:
            return text.encode()

    def with_replacement(self, old: str, new: str) -> bytes:
        if not old:
            raise ToolError("the old text is empty; quote the place to change, or use write_file")
        found = self._find_once(old)
        # A file may mix its line endings, so those of the replaced lines come first.
        example = found[0] if _BREAK.search(old) else self._text
        text = self._text[: found.start()] + _BREAK.sub(_usual_break(example), new) + self._text[found.end() :]
        try:
            return text.encode(self._encoding, self._errors)
        except UnicodeEncodeError as error:
            sign = error.object[error.start]
            message = f"{self._path} is in {self._encoding}, which has no {sign!r}; write it another way"
            raise ToolError(message) from None

    def _find_once(self, old: str) -> re.Match[str]:
        pattern = re.compile(_ONE_WHOLE_BREAK.join(map(re.escape, _BREAK.split(old))))
        found = pattern.search(self._text)
        if found is None:
            raise ToolError(f"the old text is not in {self._path}; {self._hint(old)}")
        again = pattern.search(self._text, found.start() + 1)
        if again is not None:
            lines = f"{self._line_of(found.start())} and {self._line_of(again.start())}"
            raise ToolError(f"the old text stands more than once in {self._path}, at lines {lines}; quote more of it")
        return found

    def _hint(self, old: str) -> str:
        words = old.split()
        near = re.search(r"\s+".join(map(re.escape, words)), self._text)
        if words and near:
            return f"with other white space it stands at line {self._line_of(near.start())}; copy it from there"
        return "read the file and copy the text exactly"

    def _line_of(self, offset: int) -> int:
        return len(_BREAK.findall(self._text, 0, offset)) + 1


def _encoding_that_keeps_bom(content: bytes) -> str:
    """An encoding that reads a byte order mark as a character writes it back as it was."""
    encoding = detect_encoding(content).removesuffix("-sig")
    if encoding not in ("utf-16", "utf-32"):
        return encoding
    if content.startswith(codecs.BOM_UTF16_LE):
        return f"{encoding}-le"
    return f"{encoding}-be"


def _usual_break(text: str) -> str:
    counts = Counter(match[0] for match in _BREAK.finditer(text))
    return max(counts, key=counts.__getitem__, default="\n")
