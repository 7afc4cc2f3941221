"""What all readers share: their result, their error, their limits and the marks in their text."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

from goalgraph_shared.tables.grid import MalformedTable
from goalgraph_shared.text import WORLDWIDE, decode_text, describe_error, shorten
from goalgraph_shared.toolkit import ToolError

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 500_000_000
ENCRYPTED = "it is encrypted; save a copy with no password"
OLE_MAGIC = b"\xd0\xcf\x11\xe0"
ZIP_MAGIC = b"PK\x03\x04"
SYMBOLS = {0xF0FE: "☒", 0xF0FD: "☒", 0xF078: "☒", 0xF0A8: "☐", 0xF06F: "☐", 0xF0FC: "✓", 0xF0B7: "•", 0xF0A7: "•"}
"""What the fonts Wingdings and Symbol show for these private characters."""
PICTURE = re.compile(r"\[(not read: )?picture (\d+), [^\n]*?\](?=$| )", re.MULTILINE)
_BINARY_SIGN = re.compile(rb"[\x01-\x08]")
_PART = re.compile(r"\[(?:(file .+)|((?:page|slide|sheet) .+)|(picture \d+, read by OCR)|end of picture)\]")
_GAP = re.compile(r"\[not read: ([^\n]*?)\](?=$| )", re.MULTILINE)
# "1st", and a mark that is one already, are clear without a sign that they are raised.
_CLEAR_WHEN_RAISED = re.compile(r"st|nd|rd|th|\W+|\[.*\]")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_SNIFFED_BYTES = 8192
_REMEDIES = {
    ".parquet": "use query_tables",
    **dict.fromkeys((".pages", ".numbers", ".key", ".xps", ".djvu", ".heic"), "export it as PDF"),
    **dict.fromkeys((".7z", ".rar", ".tar", ".gz", ".tgz", ".xz", ".bz2"), "unpack it, or pack it as ZIP"),
}


class Unreadable(ToolError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"cannot read {self.path}: {self.reason}"


@dataclass(frozen=True)
class Document:
    text: str
    is_converted: bool
    """Whether a reader wrote the text, so that lines such as `[page 2]` are its own."""

    def parts(self) -> Iterator[tuple[str, int, int]]:
        """For each page, slide, sheet or packed file, yield its label, its first line from 0, and its end."""
        labels = ["", "", ""]  # They name the packed file, the page within it, and the picture on that.
        start = 0
        lines = self.text.split("\n") if self.is_converted else []
        for number, line in enumerate(lines):
            part = _PART.fullmatch(line)
            if part or _GAP.fullmatch(line):
                yield ", ".join(filter(None, labels)), start, number
                start = number + 1
            if part:
                level = part.lastindex or 3
                labels[level - 1 :] = part.groups("")[level - 1 :]
        yield ", ".join(filter(None, labels)), start, self.text.count("\n") + 1

    def gaps(self) -> list[str]:
        """Say what in the file was not read, and why."""
        if not self.is_converted:
            return []
        return _GAP.findall(self.text)


class Mark(Enum):
    """What the look of text means. Readers wrap it in signs that Unicode leaves to programs, piece by piece."""

    RAISED = "\ufdd0", "\ufdd1", "^{}"
    STRUCK = "\ufdd2", "\ufdd3", "~~{}~~"
    HIDDEN = "\ufdd4", "\ufdd5", "[hidden: {}]"

    def __init__(self, start: str, end: str, form: str) -> None:
        self.start = start
        self.end = end
        self._form = form

    def around(self, text: str) -> str:
        return self.start + text + self.end

    def spell(self, text: str) -> str:
        """Join the marked pieces that follow one another, and put the written form in place of their signs."""
        text = text.replace(self.end + self.start, "")
        text = re.sub(f"{self.start}([^{self.start}{self.end}]*){self.end}", self._spelled, text)
        return text.replace(self.start, "").replace(self.end, "")

    def _spelled(self, marked: re.Match[str]) -> str:
        inner = marked[1].strip()
        if not inner or (self is Mark.RAISED and _CLEAR_WHEN_RAISED.fullmatch(inner)):
            return marked[1]
        return marked[1].replace(inner, self._form.format(inner), 1)


def not_read(what: str) -> str:
    return f"[not read: {what}]"


def comment(text: str, author: str | None = None) -> str:
    text = " ".join(text.split())
    if author:
        return f"[comment by {author}: {text}]"
    return f"[comment: {text}]"


def check_box(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


def item_label(marker: str, number: int) -> str:
    """The marker is `bullet`, `decimal`, `lower_alpha`, `upper_roman` and so on."""
    if marker == "bullet":
        return "-"
    label = str(number)
    if marker.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif marker.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
    if marker.startswith("upper"):
        label = label.upper()
    return f"{label}."


def digits(number: float) -> str:
    """Write as many digits as Excel keeps, which hides the error of binary fractions."""
    if abs(number) < 1e15:
        return f"{number:.15g}"
    return f"{number:.17g}"


def part_mark(label: str, is_hidden: bool) -> str:
    """Mark the start of a slide or a sheet."""
    if is_hidden:
        return f"[{label}, hidden]"
    return f"[{label}]"


def table_row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def require_size(path: str, size: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    if size > max_bytes:
        raise Unreadable(path, f"its {size:,} bytes are over the limit of {max_bytes:,}; split it")


def is_binary(content: bytes) -> bool:
    head = content[:_SNIFFED_BYTES]
    return b"\0" in head and "\0" in decode_text(head)


def plain_text(path: str, content: bytes) -> str:
    if _may_be_padded_text(path, content) or not is_binary(content):
        return decode_text(content, WORLDWIDE).replace("\0", "")
    raise no_reader(path)


def _may_be_padded_text(path: str, content: bytes) -> bool:
    """Fixed-width exports pad their fields with zero bytes, which otherwise show that a file is binary."""
    is_named_as_text = suffix_of(path) in (".txt", ".md", ".log", ".csv", ".tsv")
    return is_named_as_text and not _BINARY_SIGN.search(content, 0, _SNIFFED_BYTES)


def no_reader(path: str) -> Unreadable:
    remedy = _REMEDIES.get(suffix_of(path), "if it is a document, save it as PDF")
    return Unreadable(path, f"it is not text, and its format has no reader; {remedy}")


@contextmanager
def parsing(path: str) -> Iterator[None]:
    """Parsers raise errors of every type on a damaged file."""
    try:
        yield
    except Unreadable:
        raise
    except MalformedTable as error:
        raise Unreadable(path, str(error)) from None
    except MemoryError:
        raise Unreadable(path, "it needs more memory than a reader has; split it") from None
    except Exception as error:
        kind = suffix_of(path)[1:].upper()
        cause = shorten(describe_error(error).partition("\n")[0], 200)
        raise Unreadable(path, f"it is damaged, or is not {kind} ({cause}); save it again") from None


def open_archive(path: str, content: bytes, max_bytes: int = MAX_UNPACKED_BYTES) -> zipfile.ZipFile:
    """`zipfile` never gives more of a member than the size that is checked here."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(each.file_size for each in archive.infolist())
    if size > max_bytes:
        raise Unreadable(path, f"it unpacks to {size:,} bytes, over the limit of {max_bytes:,}; split it")
    return archive
