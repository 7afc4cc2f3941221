"""ZIP archives, as the text of each file in them."""

from functools import partial
from zipfile import ZipFile, ZipInfo

from goalgraph_shared.text import decode_text
from goalgraph_workers.files.readers.document import ENCRYPTED, Unreadable, open_archive, parsing, require_size
from goalgraph_workers.files.readers.reading import Reading

_IS_ENCRYPTED, _HAS_UNICODE_NAME = 0x1, 0x800
_NAME_ENCODINGS = ("ascii", "utf-8", "cp437", "cp866", "cp932", "gb18030")


def read(path: str, content: bytes, reading: Reading) -> str:
    archive = open_archive(path, content, reading.room_bytes)
    reading.room_bytes -= sum(each.file_size for each in archive.infolist())
    return "\n\n".join(
        reading.packed(_name(each), partial(_unpack, archive, each))
        for each in archive.infolist()
        if not (each.is_dir() or each.filename.startswith("__MACOSX/") or each.filename.endswith(".DS_Store"))
    )


def _name(member: ZipInfo) -> str:
    is_known = member.flag_bits & _HAS_UNICODE_NAME or member.filename != member.orig_filename
    return member.filename if is_known else decode_text(member.filename.encode("cp437"), _NAME_ENCODINGS)


def _unpack(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & _IS_ENCRYPTED:
        raise Unreadable(member.filename, ENCRYPTED)
    require_size(member.filename, member.file_size)
    with parsing(member.filename):
        return archive.read(member)
