"""Files as text. The readers of PDF, Word, Excel and HTML are heavy, so each is imported when first needed."""

import importlib
import json
import re
from dataclasses import asdict

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.text import WORLDWIDE, decode_text
from goalgraph_workers.files.readers.document import Document, NotText, Unreadable, reading, require_size, suffix_of
from goalgraph_workers.files.workspace import Workspace

__all__ = ["Document", "Unreadable", "document_text", "is_converted", "load_document", "plain_text"]

_READERS = {
    ".pdf": "pdf",
    ".docx": "word",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
}
_BINARY_SIGN = re.compile(rb"[\x01-\x08]")
_REMEDIES = {
    ".doc": "save it as .docx",
    ".odt": "save it as .docx",
    ".xls": "save it as .xlsx",
    ".ods": "save it as .xlsx",
    ".ppt": "save it as PDF",
    ".pptx": "save it as PDF",
    ".parquet": "use query_tables",
}


def is_converted(path: str) -> bool:
    """Whether the file's text is something other than its bytes."""
    return suffix_of(path) in _READERS


def document_text(path: str, content: bytes) -> str:
    """The text that `read_file` gives. The path's suffix picks the reader. Raises `Unreadable`."""
    return _parse(path, content).text


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8192] and "\0" in decode_text(content[:8192])


def plain_text(path: str, content: bytes) -> str:
    is_padded = suffix_of(path) in (".txt", ".md", ".log", ".csv", ".tsv") and not _BINARY_SIGN.search(content, 0, 8192)
    if is_padded or not is_binary(content):
        return decode_text(content, WORLDWIDE).replace("\0", "")  # Fixed-width exports pad with it.
    if remedy := _REMEDIES.get(suffix_of(path)):
        raise Unreadable(path, f"its format has no reader; {remedy}")
    raise NotText(path, "it is not text; text, Markdown, HTML, PDF, DOCX and XLSX files can be read")


def load_document(workspace: Workspace, path: str, entry: Entry) -> Document:
    """A file of the workspace. A process converts each content only once."""
    require_size(path, entry.size)
    if not is_converted(path):
        return _parse(path, workspace.content(path, entry))
    cache, key = workspace.blobs.cache, f"{entry.hash}{suffix_of(path)}.json"
    if (known := cache.get(key)) is not None:
        return Document(**json.loads(known))
    document = _parse(path, workspace.content(path, entry))
    cache.put(key, json.dumps(asdict(document)).encode())
    return document


def _parse(path: str, content: bytes) -> Document:
    require_size(path, len(content))
    if not is_converted(path):
        return Document(plain_text(path, content))
    reader = importlib.import_module(f"{__name__}.{_READERS[suffix_of(path)]}")
    with reading(path):
        document: Document = reader.read(path, content)
    return document
