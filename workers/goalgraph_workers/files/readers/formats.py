"""Which reader takes which file. Readers are heavy, so each is imported when first needed."""

import importlib
import re

from goalgraph_shared.text import encoding_note
from goalgraph_workers.files.readers.document import (
    ENCRYPTED,
    OLE_MAGIC,
    ZIP_MAGIC,
    Mark,
    Unreadable,
    parsing,
    plain_text,
    require_size,
    suffix_of,
)
from goalgraph_workers.files.readers.reading import Reading

_SUFFIXES = {
    "pdf": "pdf",
    "office": "docx docm dotx doc odt rtf epub pptx pptm ppsx ppt pps odp",
    "workbook": "xlsx xlsm xlsb xls ods",
    "html": "html htm xhtml",
    "mail": "eml mbox msg mht mhtml",
    "archive": "zip",
    "picture": "png jpg jpeg gif webp bmp tif tiff",
}
_READERS = {f".{suffix}": reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def reader_of(path: str, content: bytes | None = None) -> str | None:
    """Many programs export a web page or plain text under the name `.doc` or `.xls`, which the content shows."""
    reader = _READERS.get(suffix_of(path))
    if not content or suffix_of(path) not in (".doc", ".xls", ".msg") or content.startswith((OLE_MAGIC, ZIP_MAGIC)):
        return reader
    head = content[:2_000].replace(b"\0", b"")
    if re.search(rb"(?im)^MIME-Version:", head):
        return "mail"
    if re.search(rb"(?i)<(html|table)\b", head):
        return "html"
    if re.search(rb"{\\rtf|<\?xml", head):
        return reader
    return None


def is_converted(path: str) -> bool:
    """Say whether the file's text is something other than its bytes."""
    return reader_of(path) is not None


def convert(path: str, content: bytes) -> str:
    text = _read(path, content, Reading(_read_packed))
    for mark in Mark:
        text = mark.spell(text)
    require_size(path, len(text))
    text = text.encode(errors="replace").decode()  # Half of a surrogate pair could not be stored.
    return re.sub("\r\n?", "\n", text).replace("\0", "").strip("\n") + "\n"


def draw(path: str, content: bytes, numbers: list[int]) -> dict[int, bytes]:
    """Return the pictures that the text gives these numbers."""
    reading = Reading(_read_packed, numbers)
    _read(path, content, reading)
    return {number: picture for number, picture in reading.wanted.items() if picture}


def _read_packed(path: str, content: bytes, reading: Reading) -> str:
    text = _read(path, content, reading)
    if reader_of(path, content) in (None, "html") and (note := encoding_note(content)):
        return f"[{note}]\n{text}"
    return text


def _read(path: str, content: bytes, reading: Reading) -> str:
    reader = reader_of(path, content)
    if reader is None:
        return plain_text(path, content)
    if not content and reader != "html":
        raise Unreadable(path, "it is empty")
    if content.startswith(OLE_MAGIC) and "EncryptedPackage".encode("utf-16-le") in content:
        raise Unreadable(path, ENCRYPTED)
    with parsing(path):
        return str(importlib.import_module(f"{__package__}.{reader}").read(path, content, reading))
