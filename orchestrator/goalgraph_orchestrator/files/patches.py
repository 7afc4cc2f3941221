"""A goal's changes as a patch that `git apply` takes. The patch is always UTF-8."""

import base64
import hashlib
import io
import string
import zlib
from collections.abc import Iterator
from itertools import chain, islice

from patiencediff import PatienceSequenceMatcher

from goalgraph_orchestrator.files.storage import Storage
from goalgraph_shared.contracts.files import Changes, Entry, Tree

_MAX_TEXT_BYTES = 20_000_000
_LINES_A_PIECE = 10_000
_CONTEXT_LINES = 3
_LENGTH_SIGNS = string.ascii_uppercase + string.ascii_lowercase
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\t"): "\\t", ord("\n"): "\\n"}


def patch(storage: Storage, tree: Tree, changes: Changes) -> Iterator[str]:
    """In pieces of bounded size."""
    for path, version in sorted(changes.items()):
        if version.entry != tree.get(path):
            lines = _file_patch(storage, path, tree.get(path), version.entry)
            while piece := "".join(islice(lines, _LINES_A_PIECE)):
                yield piece


def _file_patch(storage: Storage, path: str, old: Entry | None, new: Entry | None) -> Iterator[str]:
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield f"diff --git {old_name} {new_name}\n"
    if old is None or new is None:
        yield f"new file mode {_mode(new)}\n" if old is None else f"deleted file mode {_mode(old)}\n"
    elif old.executable != new.executable:
        yield f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    if old and new and old.hash == new.hash:
        return
    same_mode = f" {_mode(old)}" if old and new and old.executable == new.executable else ""
    yield f"index {_object_id(storage, old)}..{_object_id(storage, new)}{same_mode}\n"
    old_lines, new_lines = _lines(storage, old), _lines(storage, new)
    if old_lines is None or new_lines is None:
        yield "GIT binary patch\n"
        yield from _literal(storage, new)
        yield from _literal(storage, old)  # For `git apply --reverse`.
    elif old_lines != new_lines:
        end = "\t\n" if " " in path else "\n"
        yield f"--- {old_name}{end}" if old else "--- /dev/null\n"
        yield f"+++ {new_name}{end}" if new else "+++ /dev/null\n"
        yield from _hunks(old_lines, new_lines)


def _lines(storage: Storage, entry: Entry | None) -> list[str] | None:
    """Cut at line feeds only, as git does. None for what must travel as binary."""
    if entry is None:
        return []
    if entry.size > _MAX_TEXT_BYTES or b"\0" in (content := storage.get(entry.hash)):
        return None
    try:
        return [line.decode() for line in io.BytesIO(content)]
    except UnicodeDecodeError:
        return None


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    # The equal ends are cut off first, since the matcher anchors only on lines that occur once.
    head = _equal_lines(old, new)
    tail = _equal_lines(old[head:][::-1], new[head:][::-1])
    middle = PatienceSequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail]).get_opcodes()
    groups: list[list[tuple[slice, slice]]] = []
    for kind, old_from, old_to, new_from, new_to in middle:
        if kind != "equal":
            if not groups or head + old_from - groups[-1][-1][0].stop > 2 * _CONTEXT_LINES:
                groups.append([])
            groups[-1].append((slice(head + old_from, head + old_to), slice(head + new_from, head + new_to)))
    for group in groups:
        yield from _hunk(old, new, group)


def _hunk(old: list[str], new: list[str], edits: list[tuple[slice, slice]]) -> Iterator[str]:
    (old_first, new_first), (old_last, new_last) = edits[0], edits[-1]
    above, below = min(_CONTEXT_LINES, old_first.start), min(_CONTEXT_LINES, len(old) - old_last.stop)
    old_range = _range(old_first.start - above, old_last.stop + below)
    yield f"@@ -{old_range} +{_range(new_first.start - above, new_last.stop + below)} @@\n"
    at = old_first.start - above
    for removed, added in edits:
        yield from _marked(" ", old[at : removed.start])
        yield from _marked("-", old[removed])
        yield from _marked("+", new[added])
        at = removed.stop
    yield from _marked(" ", old[at : at + below])


def _equal_lines(old: list[str], new: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _range(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line if line.endswith("\n") else f"{mark}{line}\n\\ No newline at end of file\n"


def _literal(storage: Storage, entry: Entry | None) -> Iterator[str]:
    yield f"literal {entry.size if entry else 0}\n"
    packer, packed, width = zlib.compressobj(), b"", len(_LENGTH_SIGNS)
    for chunk in chain(storage.chunks(entry.hash) if entry else (), [None]):
        packed += packer.flush() if chunk is None else packer.compress(chunk)
        ready = len(packed) if chunk is None else len(packed) - len(packed) % width
        for piece in (packed[at : at + width] for at in range(0, ready, width)):
            yield f"{_LENGTH_SIGNS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n"
        packed = packed[ready:]
    yield "\n"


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
    signs = (_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in name.encode())
    return f'"{"".join(signs)}"'
