"""Files as text. Whatever needs a parser is read in a process of its own."""

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.text import encoding_note
from goalgraph_workers.files.readers.document import Document, Unreadable, plain_text, require_size, suffix_of
from goalgraph_workers.files.readers.formats import convert, draw, is_converted, reader_of
from goalgraph_workers.files.readers.process import isolated
from goalgraph_workers.files.workspace import Workspace

__all__ = [
    "Document",
    "Unreadable",
    "document_pictures",
    "document_text",
    "is_converted",
    "load_document",
    "note_encoding",
]


def document_text(path: str, content: bytes) -> str:
    """Return the text that `read_file` gives. The path's suffix picks the reader. Raises `Unreadable`."""
    require_size(path, len(content))
    if is_converted(path):
        return isolated(convert, path, content)
    return plain_text(path, content)


def document_pictures(path: str, content: bytes, numbers: list[int]) -> dict[int, bytes]:
    """Return pictures as JPEG, by the numbers that they have in the text. Raises `Unreadable`."""
    if not numbers:
        return {}
    return isolated(draw, path, content, numbers)


def load_document(workspace: Workspace, path: str, entry: Entry) -> Document:
    """Read a file of the workspace. A process converts each content only once."""
    require_size(path, entry.size)
    if not is_converted(path):
        return Document(plain_text(path, workspace.content(path, entry)), is_converted=False)
    key = f"{entry.hash}{suffix_of(path)}.text"
    text = workspace.blobs.cache.get(key)
    if text is None:
        text = document_text(path, workspace.content(path, entry)).encode()
        workspace.blobs.cache.put(key, text)
    return Document(text.decode(), is_converted=True)


def note_encoding(workspace: Workspace, path: str, blob: str) -> None:
    """Add a caveat if a file that the task is shown was read in a guessed encoding."""
    if reader_of(path) in (None, "html") and (note := encoding_note(workspace.blobs.get(blob, path))):
        workspace.caveats.append(f"{path}: {note}")
