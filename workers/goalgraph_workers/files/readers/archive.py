"""ZIP archives, as the text of each file in them."""

from functools import partial
from zipfile import ZipFile, ZipInfo

from goalgraph_shared.text import decode_text
from goalgraph_workers.files.readers.document import ENCRYPTED, Unreadable, open_archive, parsing, require_size
from goalgraph_workers.files.readers.reading import Reading

_IS_ENCRYPTED = 0x1
_HAS_UNICODE_NAME = 0x800
_NAME_ENCODINGS = ("ascii", "utf-8", "cp437", "cp866", "cp932", "gb18030")


def read(path: str, content: bytes, reading: Reading) -> str:
    archive = open_archive(path, content, reading.room_bytes)
    reading.room_bytes -= sum(each.file_size for each in archive.infolist())
    members = filter(_is_users_file, archive.infolist())
    return "\n\n".join(reading.packed(_name(each), partial(_unpack, archive, each)) for each in members)


def _is_users_file(member: ZipInfo) -> bool:
    """The Finder packs files of its own beside the user's."""
    return not (member.is_dir() or member.filename.startswith("__MACOSX/") or member.filename.endswith(".DS_Store"))


def _name(member: ZipInfo) -> str:
    """`zipfile` reads a name as CP437 if the archive does not say that it is Unicode."""
    if member.flag_bits & _HAS_UNICODE_NAME or member.filename != member.orig_filename:
        return member.filename
    return decode_text(member.filename.encode("cp437"), _NAME_ENCODINGS)


def _unpack(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & _IS_ENCRYPTED:
        raise Unreadable(member.filename, ENCRYPTED)
    require_size(member.filename, member.file_size)
    with parsing(member.filename):
        return archive.read(member)
