"""A goal's changes as a patch that `git apply` takes. The patch is always UTF-8."""

import base64
import hashlib
import io
import string
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from patiencediff import PatienceSequenceMatcher

from goalgraph_orchestrator.files.storage import Storage
from goalgraph_shared.contracts.files import Changes, Entry, Tree

_MAX_TEXT_BYTES = 20_000_000
_LINES_A_PIECE = 10_000
_CONTEXT_LINES = 3
_LENGTH_SIGNS = string.ascii_uppercase + string.ascii_lowercase
"""A line of a binary patch begins with the sign for the number of bytes in it."""
_NO_FILE = "/dev/null"
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\t"): "\\t", ord("\n"): "\\n"}


class _Replacement(NamedTuple):
    """These lines of the old file give way to those of the new one. Either may be none."""

    removed: slice
    added: slice


def patch(storage: Storage, tree: Tree, changes: Changes) -> Iterator[str]:
    """The patch comes in pieces of bounded size."""
    for path, version in sorted(changes.items()):
        if version.entry != tree.get(path):
            lines = _file_patch(storage, path, tree.get(path), version.entry)
            while piece := "".join(islice(lines, _LINES_A_PIECE)):
                yield piece


def _file_patch(storage: Storage, path: str, old: Entry | None, new: Entry | None) -> Iterator[str]:
    yield f"diff --git {_quoted(f'a/{path}')} {_quoted(f'b/{path}')}\n"
    kept_mode = ""
    if old is None:
        yield f"new file mode {_mode(new)}\n"
    elif new is None:
        yield f"deleted file mode {_mode(old)}\n"
    elif old.executable != new.executable:
        yield f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    else:
        kept_mode = f" {_mode(old)}"
    if old is not None and new is not None and old.hash == new.hash:
        return
    yield f"index {_object_id(storage, old)}..{_object_id(storage, new)}{kept_mode}\n"
    old_lines = _lines(storage, old)
    new_lines = _lines(storage, new)
    if old_lines is None or new_lines is None:
        yield "GIT binary patch\n"
        yield from _literal(storage, new)
        yield from _literal(storage, old)  # `git apply --reverse` needs the old content.
    elif old_lines != new_lines:
        yield f"--- {_label(f'a/{path}', old)}\n"
        yield f"+++ {_label(f'b/{path}', new)}\n"
        for replacements in _grouped(_replacements(old_lines, new_lines)):
            yield from _hunk(old_lines, new_lines, replacements)


def _label(name: str, entry: Entry | None) -> str:
    if entry is None:
        return _NO_FILE
    if " " in name:  # git ends such a name with a tab.
        return f"{_quoted(name)}\t"
    return _quoted(name)


def _lines(storage: Storage, entry: Entry | None) -> list[str] | None:
    """Cut the file at line feeds only, as git does. Returns None for a file that must travel as binary."""
    if entry is None:
        return []
    if entry.size > _MAX_TEXT_BYTES:
        return None
    content = storage.get(entry.hash)
    if b"\0" in content:
        return None
    try:
        return [line.decode() for line in io.BytesIO(content)]
    except UnicodeDecodeError:
        return None


def _replacements(old: list[str], new: list[str]) -> Iterator[_Replacement]:
    # The equal ends are cut off first, since the matcher anchors only on lines that occur once.
    head = _equal_lines(old, new)
    tail = _equal_lines(old[head:][::-1], new[head:][::-1])
    matcher = PatienceSequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for kind, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if kind != "equal":
            yield _Replacement(slice(head + old_from, head + old_to), slice(head + new_from, head + new_to))


def _grouped(replacements: Iterator[_Replacement]) -> list[list[_Replacement]]:
    """Replacements whose context would meet share a hunk."""
    groups: list[list[_Replacement]] = []
    previous_end = 0
    for each in replacements:
        if not groups or each.removed.start - previous_end > 2 * _CONTEXT_LINES:
            groups.append([])
        groups[-1].append(each)
        previous_end = each.removed.stop
    return groups


def _hunk(old: list[str], new: list[str], replacements: list[_Replacement]) -> Iterator[str]:
    first = replacements[0]
    last = replacements[-1]
    above = min(_CONTEXT_LINES, first.removed.start)
    below = min(_CONTEXT_LINES, len(old) - last.removed.stop)
    old_range = _range(first.removed.start - above, last.removed.stop + below)
    new_range = _range(first.added.start - above, last.added.stop + below)
    yield f"@@ -{old_range} +{new_range} @@\n"
    at = first.removed.start - above
    for removed, added in replacements:
        yield from _marked(" ", old[at : removed.start])
        yield from _marked("-", old[removed])
        yield from _marked("+", new[added])
        at = removed.stop
    yield from _marked(" ", old[at : at + below])


def _equal_lines(old: list[str], new: list[str]) -> int:
    """How many lines are the same at the start of both."""
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _range(start: int, stop: int) -> str:
    """Lines count from 1, and an empty range names the line before it."""
    if stop == start:
        return f"{start},0"
    return f"{start + 1},{stop - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        if line.endswith("\n"):
            yield mark + line
        else:
            yield f"{mark}{line}\n\\ No newline at end of file\n"


def _literal(storage: Storage, entry: Entry | None) -> Iterator[str]:
    """The whole file, compressed and in base 85. A file that does not exist is written as an empty one."""
    size = 0
    chunks: Iterable[bytes] = ()
    if entry is not None:
        size = entry.size
        chunks = storage.chunks(entry.hash)
    yield f"literal {size}\n"
    packer = zlib.compressobj()
    packed = b""
    for chunk in chunks:
        packed += packer.compress(chunk)
        in_full_lines = len(packed) - len(packed) % len(_LENGTH_SIGNS)
        yield from _base85_lines(packed[:in_full_lines])
        packed = packed[in_full_lines:]
    yield from _base85_lines(packed + packer.flush())
    yield "\n"


def _base85_lines(content: bytes) -> Iterator[str]:
    width = len(_LENGTH_SIGNS)
    for start in range(0, len(content), width):
        piece = content[start : start + width]
        yield f"{_LENGTH_SIGNS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n"


def _object_id(storage: Storage, entry: Entry | None) -> str:
    if entry is None:
        return "0" * 40
    digest = hashlib.sha1(b"blob %d\0" % entry.size, usedforsecurity=False)
    for chunk in storage.chunks(entry.hash):
        digest.update(chunk)
    return digest.hexdigest()


def _mode(entry: Entry | None) -> str:
    return "100755" if entry and entry.executable else "100644"


def _quoted(name: str) -> str:
    if name.isprintable() and '"' not in name and not name.endswith(" "):
        return name
    escaped = "".join(map(_escaped, name.encode()))
    return f'"{escaped}"'


def _escaped(byte: int) -> str:
    if byte in _ESCAPES:
        return _ESCAPES[byte]
    if 32 <= byte < 127:
        return chr(byte)
    return f"\\{byte:03o}"
