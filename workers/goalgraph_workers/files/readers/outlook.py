"""Outlook's .msg, which holds numbered properties in an OLE file, as Microsoft's MS-OXMSG describes.

The Python libraries for it either lose the code page or are under the GPL.
"""

import email.policy
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from olefile import OleFileIO

from goalgraph_shared.text import WORLDWIDE, decode_text, detect_encoding
from goalgraph_workers.files.readers.document import not_read
from goalgraph_workers.files.readers.html import visible_text
from goalgraph_workers.files.readers.reading import Reading

_RECIPIENT_KIND = 0x0C15
_TEXT_CODE_PAGE = 0x3FFD
_HTML_CODE_PAGE = 0x3FDE
_CODECS = {20866: "koi8-r", 50220: "iso2022-jp", 51932: "euc-jp", 51949: "cp949", 54936: "gb18030"}
_CODECS |= {28590 + part: f"iso8859-{part}" for part in range(1, 16)}
# Windows keeps 8-bit text in these alone. A mail may have travelled in any other.
_WINDOWS_CODE_PAGES = (874, 932, 936, 949, 950, *range(1250, 1259))


class _Item:
    """A message, a recipient or an attachment."""

    def __init__(self, file: OleFileIO, folder: str, encoding: str = "") -> None:
        self._file = file
        self._folder = folder
        self.encoding = encoding
        entries = self.stream("__properties_version1.0")[8 if folder else 32 :]
        whole_entries = entries[: len(entries) // 16 * 16]
        self.numbers = {key: value for _, key, value in struct.iter_unpack("<HH4xQ", whole_entries)}

    def stream(self, name: str) -> bytes:
        if not self._file.exists(self._folder + name):
            return b""
        return bytes(self._file.openstream(self._folder + name).read())

    def text(self, *keys: int) -> str:
        """Return the first of these properties that the item has."""
        for key in keys:
            text = self.stream(f"__substg1.0_{key:04X}001F").decode("utf-16-le", "replace")
            text += self.stream(f"__substg1.0_{key:04X}001E").decode(self.encoding, "replace")
            if text.strip("\0"):
                return text.strip("\0")
        return ""

    def time(self, *keys: int) -> str:
        ticks = next(filter(None, map(self.numbers.get, keys)), None)
        if ticks is None:
            return ""
        return f"{datetime(1601, 1, 1) + timedelta(microseconds=ticks // 10):%Y-%m-%d %H:%M} UTC"

    def code_page(self, key: int) -> int:
        return int(self.numbers.get(key, 0) & 0xFFFF)

    def children(self, kind: str) -> list["_Item"]:
        folders = sorted({path[0] for path in self._file.listdir() if path[0].startswith(f"__{kind}_")})
        return [_Item(self._file, f"{each}/", self.encoding) for each in folders]


def read(content: bytes, reading: Reading) -> Iterator[str]:
    file = OleFileIO(content)
    if not file.exists("__properties_version1.0"):
        raise ValueError("it holds no Outlook item")
    message = _Item(file, "")
    code_pages = map(message.code_page, (_TEXT_CODE_PAGE, _HTML_CODE_PAGE))
    declared = [each for each in code_pages if each in _WINDOWS_CODE_PAGES]
    narrow = b" ".join(file.openstream(path).read() for path in file.listdir() if path[-1].endswith("001E"))
    message.encoding = f"cp{declared[0]}" if declared else detect_encoding(narrow.replace(b"\0", b""))
    yield "\n".join(f"{name}: {value}" for name, value in _headers(message).items() if value)
    if not declared and not message.encoding.startswith("utf"):
        yield f"[it names no code page, and was read as {message.encoding}]"
    body = visible_text(_html(message)) or message.text(0x1000)
    yield body or not_read("a body in rich text; save the mail as .eml")
    for each in message.children("attach"):
        name = each.text(0x3707, 0x3704, 0x3001) or "attachment"
        if attached := each.stream("__substg1.0_37010102"):
            yield reading.packed(name, partial(bytes, attached))
        else:
            yield not_read(f"the attached Outlook item {name}; save it as a file")


def _headers(message: _Item) -> dict[str, str]:
    # The file gives an appointment's properties keys of its own, and lists them by their standard ids.
    listed = struct.iter_unpack("<I2xH", message.stream("__nameid_version1.0/__substg1.0_00030102"))
    keys = defaultdict(int, {standard: 0x8000 + index for standard, index in listed})
    recipients: dict[int, list[str]] = defaultdict(list)
    for each in message.children("recip"):
        kind = each.numbers.get(_RECIPIENT_KIND, 1) & 3
        recipients[kind or 1].append(_person(each.text(0x3001), each.text(0x39FE, 0x3003)))
    transport = email.message_from_string(message.text(0x007D), policy=email.policy.default)
    return {
        "From": transport["From"] or _person(message.text(0x0C1A, 0x0042), message.text(0x5D01, 0x0C1F)),
        **{name: ", ".join(recipients[kind]) for kind, name in enumerate(("To", "Cc", "Bcc"), 1)},
        "Date": message.time(0x0039),
        "Subject": message.text(0x0037),
        "Start": message.time(keys[0x820D], 0x0060),
        "End": message.time(keys[0x820E], 0x0061),
        "Repeats": message.text(keys[0x8232]),
        "Place": message.text(keys[0x8208]),
    }


def _person(name: str, address: str) -> str:
    return f"{name} <{address}>".strip() if address else name


def _html(message: _Item) -> str:
    content = message.stream("__substg1.0_10130102")
    if not content:
        return message.text(0x1013)
    code_page = message.code_page(_HTML_CODE_PAGE)
    with suppress(LookupError, UnicodeDecodeError):  # The declared encoding is often missing or wrong.
        return content.decode(_CODECS.get(code_page, f"cp{code_page}"))
    return decode_text(content, WORLDWIDE)
