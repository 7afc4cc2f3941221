"""Text as people save it, and as terminals should see it."""

import re

WESTERN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""The encodings for plans and settings, which are too short to tell one old encoding from another."""
_ALPHABETS = ("cp1250", "iso8859-2", "cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256")
WORLDWIDE = (*WESTERN, *_ALPHABETS, "cp932", "euc-jp", "gb18030", "big5", "cp949")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def detect_encoding(content: bytes, among: tuple[str, ...] = WORLDWIDE) -> str:
    import chardet  # This import comes late, so that `import goalgraph` stays quick.

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=among, compat_names=False)
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")


def decode_text(content: bytes, among: tuple[str, ...] = WESTERN) -> str:
    """Decode a file's content, and turn every line ending into a line feed."""
    text = content.decode(detect_encoding(content, among), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def encoding_note(content: bytes) -> str | None:
    """Name the encoding of a file that is not Unicode, since that is a guess which a reader may want to check."""
    encoding = detect_encoding(content)
    if encoding.startswith("utf"):
        return None
    return f"it is not Unicode, and was read as {encoding}"


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, max_chars: int) -> str:
    if len(text) <= max_chars:
        return text
    return text[: max_chars - 1] + "…"


def describe_error(error: BaseException) -> str:
    """Turn an exception into text that is safe to store."""
    return shorten(printable(f"{type(error).__name__}: {error}"), 4_000)


def pasting_hint(broken: str) -> str:
    """Return what to add to a syntax error if the text shows that it was copied from a page or a chat."""
    if broken.lstrip().startswith("```"):
        return "; remove the lines of ``` around it"
    if "\N{NO-BREAK SPACE}" in broken:
        return "; replace its no-break spaces with plain ones"
    return ""
