"""Text as people save it, and as terminals should see it."""

import codecs
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def detect_encoding(content: bytes) -> str:
    for mark, encoding in _BOMS:
        if content.startswith(mark):
            return encoding
    head = content[:2048]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        content.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def is_binary(content: bytes) -> bool:
    head = content[:8192]
    return b"\0" in head and "\0" in head.decode(detect_encoding(head), errors="replace")


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending as a line feed."""
    text = content.decode(detect_encoding(content), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def describe_error(error: BaseException) -> str:
    """An exception as text that is safe to store."""
    return shorten(printable(f"{type(error).__name__}: {error}"), 4_000)


def pasting_hint(broken: str) -> str:
    """What to add to a syntax error if the text shows that it was copied from a page or a chat."""
    if broken.lstrip().startswith("```"):
        return "; remove the lines of ``` around it"
    return "; replace its no-break spaces with plain ones" if "\N{NO-BREAK SPACE}" in broken else ""
