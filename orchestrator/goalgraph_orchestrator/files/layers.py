"""Change sets: a task's layer on top of its base, and the three-way merge of sets that differ."""

from dataclasses import replace

from merge3 import Merge3
from patiencediff import PatienceSequenceMatcher

from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree, store_changes
from goalgraph_shared.contracts.files import Changes, Edit, Entry, Layer, Version
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.paths import folders_of

_MAX_MERGE_BYTES = 5_000_000
_REMEDY = "make one of them need the other, or let them write different files"


class _Conflict(Exception):
    """The message says how two versions of a file disagree."""


def add_layer(storage: Storage, base: str | None, layer: Layer, task: str, round_number: int) -> str:
    changes = dict(load_changes(storage, base))
    for path, entry in layer.items():
        earlier = []
        if path in changes:
            earlier = changes[path].edits
        edit = Edit(f"{task}#{round_number}", task, entry, [each.id for each in _latest(earlier)])
        changes[path] = Version(entry, [*earlier, edit])
    return store_changes(storage, changes)


def merge_changes(storage: Storage, tree: str | None, names: list[str]) -> str:
    """Raises `TaskFailed` for a conflict."""
    merged = dict(load_changes(storage, names[0]))
    for name in names[1:]:
        for path, theirs in load_changes(storage, name).items():
            ours = merged.setdefault(path, theirs)
            if ours != theirs:
                merged[path] = _merge_versions(storage, path, load_tree(storage, tree).get(path), ours, theirs)
    _require_tree(merged)
    return store_changes(storage, merged)


def _merge_versions(storage: Storage, path: str, original: Entry | None, ours: Version, theirs: Version) -> Version:
    our_ids = {edit.id for edit in ours.edits}
    shared = [edit for edit in theirs.edits if edit.id in our_ids]
    if len(shared) == len(theirs.edits):
        return ours
    if len(shared) == len(ours.edits):
        return theirs
    new = [edit for edit in theirs.edits if edit.id not in our_ids]
    try:
        entry = _merge_entries(storage, _outcome(storage, original, shared), ours.entry, theirs.entry)
    except _Conflict as conflict:
        rival = next(edit for edit in reversed(ours.edits) if edit not in shared)
        message = f"the tasks {rival.task} and {new[-1].task} conflict over {path}: {conflict}; {_REMEDY}"
        raise TaskFailed("conflict", message, evidence=[path]) from None
    return Version(entry, [*ours.edits, *new])


def _latest(edits: list[Edit]) -> list[Edit]:
    """The edits that no other one was made on top of."""
    seen = {earlier for edit in edits for earlier in edit.after}
    return [edit for edit in edits if edit.id not in seen]


def _outcome(storage: Storage, original: Entry | None, edits: list[Edit]) -> Entry | None:
    """The file after these edits. Two tasks may have started from a merge that no one edit holds."""
    entry = original
    merged_ids: set[str] = set()
    for edit in _latest(edits):
        history = _history(edit, edits)
        common = history & merged_ids
        base = _outcome(storage, original, [each for each in edits if each.id in common])
        entry = _merge_entries(storage, base, entry, edit.entry)
        merged_ids |= history
    return entry


def _history(edit: Edit, edits: list[Edit]) -> set[str]:
    """The ids of the edit and of all that it was made on top of. In `edits`, each stands after those."""
    ids = {edit.id}
    for each in reversed(edits):
        if each.id in ids:
            ids.update(each.after)
    return ids


def _merge_entries(storage: Storage, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
    """None stands for a file that does not exist."""
    if theirs in (ours, base):
        return ours
    if ours == base:
        return theirs
    if ours is None or theirs is None:
        raise _Conflict("one deleted it and the other changed it")
    executable = _merge_executable(base, ours, theirs)
    if theirs.hash == ours.hash:
        return replace(ours, executable=executable)
    if base is None:
        raise _Conflict("both created it")
    if theirs.hash == base.hash:
        return replace(ours, executable=executable)
    if ours.hash == base.hash:
        return replace(theirs, executable=executable)
    content = _merge_lines(storage, base, ours, theirs)
    return Entry(storage.put(content), len(content), executable)


def _merge_executable(base: Entry | None, ours: Entry, theirs: Entry) -> bool:
    """The side that changed the flag wins."""
    was_executable = base is not None and base.executable
    if ours.executable != was_executable:
        return ours.executable
    return theirs.executable


def _merge_lines(storage: Storage, *entries: Entry) -> bytes:
    if max(each.size for each in entries) > _MAX_MERGE_BYTES:
        raise _Conflict(f"both changed it, and files over {_MAX_MERGE_BYTES:,} bytes are not merged")
    contents = [storage.get(each.hash) for each in entries]
    if any(b"\0" in content for content in contents):
        raise _Conflict("both changed it, and it cannot be merged line by line")
    lines: list[bytes] = []
    base, ours, theirs = (content.splitlines(keepends=True) for content in contents)
    merge = Merge3(base, ours, theirs, sequence_matcher=PatienceSequenceMatcher)  # type: ignore[arg-type]
    for kind, *groups in merge.merge_groups():
        if kind == "conflict":
            raise _Conflict(f"both changed it at line {len(lines) + 1}")
        lines += groups[0]
    return b"".join(lines)


def _require_tree(changes: Changes) -> None:
    """No path may be both a file and a folder."""
    files = {path: version for path, version in changes.items() if version.entry is not None}
    for path, version in files.items():
        clash = next((folder for folder in folders_of(path) if folder in files), None)
        if clash is not None:
            message = (
                f"the tasks {files[clash].edits[-1].task} and {version.edits[-1].task} conflict over {clash}: "
                f"one made it a file and the other a folder; {_REMEDY}"
            )
            raise TaskFailed("conflict", message, evidence=[clash, path])
