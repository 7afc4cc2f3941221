"""Change sets: a task's layer on top of its base, and the three-way merge of sets that differ."""

from merge3 import Merge3

from goalgraph_orchestrator.coordinator.storage import Storage, load_changes, load_tree, store_changes
from goalgraph_shared.contracts.files import Edit, Entry, Layer, Version
from goalgraph_shared.contracts.outcome import TaskFailed

_MAX_MERGE_BYTES = 5_000_000


def add_layer(storage: Storage, base: str | None, layer: Layer, task: str, round_number: int) -> str:
    changes = dict(load_changes(storage, base))
    for path, entry in layer.items():
        earlier = changes[path].edits if path in changes else []
        changes[path] = Version(entry, [*earlier, Edit(f"{task}#{round_number}", task, entry)])
    return store_changes(storage, changes)


def merge_changes(storage: Storage, tree: str | None, names: list[str]) -> str:
    """Raises `TaskFailed` for a conflict."""
    merged = dict(load_changes(storage, names[0]))
    for name in names[1:]:
        for path, theirs in load_changes(storage, name).items():
            ours = merged.setdefault(path, theirs)
            if ours != theirs:
                merged[path] = _merge_versions(storage, path, load_tree(storage, tree).get(path), ours, theirs)
    return store_changes(storage, merged)


def _merge_versions(storage: Storage, path: str, original: Entry | None, ours: Version, theirs: Version) -> Version:
    our_ids, their_ids = {edit.id for edit in ours.edits}, {edit.id for edit in theirs.edits}
    if their_ids <= our_ids or our_ids <= their_ids:
        return ours if their_ids <= our_ids else theirs
    shared = [edit for edit in ours.edits if edit.id in their_ids]
    base = shared[-1].entry if shared else original
    edits = [*ours.edits, *(edit for edit in theirs.edits if edit.id not in our_ids)]
    if theirs.entry in (ours.entry, base):
        return Version(ours.entry, edits)
    if ours.entry == base:
        return Version(theirs.entry, edits)
    if base and ours.entry and theirs.entry and (entry := _merge_lines(storage, base, ours.entry, theirs.entry)):
        return Version(entry, edits)
    message = (
        f"the tasks {ours.edits[-1].task} and {theirs.edits[-1].task} changed {path} in ways that conflict; "
        "make one of them need the other, or let them write different files"
    )
    raise TaskFailed("conflict", message, evidence=[path])


def _merge_lines(storage: Storage, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    if max(base.size, ours.size, theirs.size) > _MAX_MERGE_BYTES:
        return None
    contents = [storage.get(each.hash) for each in (base, ours, theirs)]
    if any(b"\0" in content for content in contents):
        return None
    lines: list[bytes] = []
    base_lines, our_lines, their_lines = (content.splitlines(keepends=True) for content in contents)
    for kind, *groups in Merge3(base_lines, our_lines, their_lines).merge_groups():
        if kind == "conflict":
            return None
        lines += groups[0]
    content = b"".join(lines)
    executable = theirs.executable if ours.executable == base.executable else ours.executable
    return Entry(storage.put(content), len(content), executable)
