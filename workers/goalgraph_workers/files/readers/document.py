"""What all readers share: their result, their error, their limits and the marks in their text."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

from goalgraph_shared.text import WORLDWIDE, decode_text, describe_error, shorten
from goalgraph_shared.toolkit import ToolError

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 500_000_000
ENCRYPTED = "it is encrypted; save a copy with no password"
UNSAVED = "[no saved value]"
OLE_MAGIC, ZIP_MAGIC = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
SYMBOLS = {0xF0FE: "☒", 0xF0FD: "☒", 0xF078: "☒", 0xF0A8: "☐", 0xF06F: "☐", 0xF0FC: "✓", 0xF0B7: "•", 0xF0A7: "•"}
"""What the fonts Wingdings and Symbol show for these private characters."""
PICTURE = re.compile(r"\[(not read: )?picture (\d+), [^\n]*?\](?=$| )", re.MULTILINE)
_BINARY_SIGN = re.compile(rb"[\x01-\x08]")
_PART = re.compile(r"\[(?:(file .+)|((?:page|slide|sheet) .+)|(picture \d+, read by OCR)|end of picture)\]")
_GAP = re.compile(r"\[not read: ([^\n]*?)\](?=$| )", re.MULTILINE)
_REMEDIES = {
    ".parquet": "use query_tables",
    **dict.fromkeys((".pages", ".numbers", ".key", ".xps", ".djvu", ".heic"), "export it as PDF"),
    **dict.fromkeys((".7z", ".rar", ".tar", ".gz", ".tgz", ".xz", ".bz2"), "unpack it, or pack it as ZIP"),
}


class Unreadable(ToolError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"cannot read {self.path}: {self.reason}"


@dataclass(frozen=True)
class Document:
    text: str
    is_converted: bool
    """Whether a reader wrote the text, so that lines such as `[page 2]` are its own."""

    def parts(self) -> Iterator[tuple[str, int, int]]:
        """Each page, slide, sheet or packed file: its label, its first line from 0, and the line after its last."""
        labels, start = ["", "", ""], 0
        for number, line in enumerate(self.text.split("\n") if self.is_converted else []):
            if (match := _PART.fullmatch(line)) or _GAP.fullmatch(line):
                yield ", ".join(filter(None, labels)), start, number
                start = number + 1
            if match:
                level = match.lastindex or 3
                labels[level - 1 :] = match.groups("")[level - 1 :]
        yield ", ".join(filter(None, labels)), start, self.text.count("\n") + 1

    def gaps(self) -> list[str]:
        """What in the file was not read, and why."""
        return _GAP.findall(self.text) if self.is_converted else []


class Mark(Enum):
    """What the look of text means. Readers wrap it in signs that Unicode leaves to programs, piece by piece."""

    RAISED = "\ufdd0", "\ufdd1", "^{}"
    STRUCK = "\ufdd2", "\ufdd3", "~~{}~~"
    HIDDEN = "\ufdd4", "\ufdd5", "[hidden: {}]"

    def around(self, text: str) -> str:
        return f"{self.value[0]}{text}{self.value[1]}"

    def spell(self, text: str) -> str:
        start, end, form = self.value

        def spelled(match: re.Match[str]) -> str:
            inner = match[1].strip()
            # "1st" and a mark that is one already are clear as they are.
            is_plain = not inner or (self is Mark.RAISED and re.fullmatch(r"st|nd|rd|th|\W+|\[.*\]", inner))
            return match[1] if is_plain else match[1].replace(inner, form.format(inner), 1)

        text = re.sub(f"{start}([^{start}{end}]*){end}", spelled, text.replace(end + start, ""))
        return text.replace(start, "").replace(end, "")


def not_read(what: str) -> str:
    return f"[not read: {what}]"


def comment(text: str, author: str | None = None) -> str:
    return f"[comment{f' by {author}' if author else ''}: {' '.join(text.split())}]"


def check_box(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


def item_label(marker: str, number: int) -> str:
    """For the marker `bullet`, `decimal`, `lower_alpha`, `upper_roman` and so on."""
    label = str(number)
    if marker.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif marker.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
    return "-" if marker == "bullet" else f"{label.upper() if marker.startswith('upper') else label}."


def digits(number: float) -> str:
    """As many as Excel keeps, which hides the error of binary fractions."""
    return f"{number:.15g}" if abs(number) < 1e15 else f"{number:.17g}"


def table_row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def require_size(path: str, size: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    if size > max_bytes:
        raise Unreadable(path, f"its {size:,} bytes are over the limit of {max_bytes:,}; split it")


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8192] and "\0" in decode_text(content[:8192])


def plain_text(path: str, content: bytes) -> str:
    is_padded = suffix_of(path) in (".txt", ".md", ".log", ".csv", ".tsv") and not _BINARY_SIGN.search(content, 0, 8192)
    if is_padded or not is_binary(content):
        return decode_text(content, WORLDWIDE).replace("\0", "")  # Fixed-width exports pad with it.
    raise no_reader(path)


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
    except MemoryError:
        raise Unreadable(path, "it needs more memory than a reader has; split it") from None
    except Exception as error:
        kind, cause = suffix_of(path)[1:].upper(), shorten(describe_error(error).partition("\n")[0], 200)
        raise Unreadable(path, f"it is damaged, or is not {kind} ({cause}); save it again") from None


def open_archive(path: str, content: bytes, max_bytes: int = MAX_UNPACKED_BYTES) -> zipfile.ZipFile:
    """`zipfile` never gives more of a member than the size that is checked here."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if (size := sum(each.file_size for each in archive.infolist())) > max_bytes:
        raise Unreadable(path, f"it unpacks to {size:,} bytes, over the limit of {max_bytes:,}; split it")
    return archive
