"""What all readers share: their result, their error and their limits."""

import io
import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from goalgraph_shared.text import describe_error, shorten
from goalgraph_workers.toolkit import ToolError

MAX_FILE_BYTES = 100_000_000
_MAX_UNPACKED_BYTES = 500_000_000
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"


class Unreadable(ToolError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"cannot read {path}: {reason}")


class NotText(Unreadable):
    """A binary file that nobody would take for a document."""


@dataclass(frozen=True)
class Document:
    text: str
    parts: dict[str, int] = field(default_factory=dict)
    """The line, counted from 0, at which each page or sheet starts."""

    @classmethod
    def of(cls, parts: Iterable[tuple[str, str]]) -> "Document":
        """From the label and the text of each page or sheet."""
        texts, starts, line = [], {}, 0
        for label, raw in parts:
            text = raw.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n").strip("\n")
            texts.append(text.replace("\0", ""))
            starts[label] = line
            line += text.count("\n") + 2
        return cls("\n\n".join(texts) + "\n", starts)


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def require_size(path: str, size: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    if size > max_bytes:
        raise Unreadable(path, f"its {size:,} bytes are over the limit of {max_bytes:,}; split it")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Parsers raise errors of every type on a damaged file."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        kind, cause = suffix_of(path)[1:].upper(), shorten(describe_error(error).partition("\n")[0], 200)
        raise Unreadable(path, f"it is damaged, or is not {kind} ({cause}); save it again") from None


def office_archive(path: str, content: bytes) -> zipfile.ZipFile:
    if not content:
        raise Unreadable(path, "it is empty")
    if content.startswith(_OLE_MAGIC):
        raise Unreadable(path, "it is encrypted, or in the format of Office 2003; save a new copy with no password")
    archive = zipfile.ZipFile(io.BytesIO(content))
    if (size := sum(each.file_size for each in archive.infolist())) > _MAX_UNPACKED_BYTES:
        raise Unreadable(path, f"it unpacks to {size:,} bytes, over the limit of {_MAX_UNPACKED_BYTES:,}; split it")
    return archive


def table_row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)
