"""An attempt's private view of the goal's files, and the layer that it writes."""

import unicodedata
from collections import ChainMap
from collections.abc import Mapping
from functools import cached_property
from itertools import chain

from goalgraph_shared.contracts.files import Entry, Layer, Portion, Read, Tree
from goalgraph_shared.contracts.work import Extent, FileAccess, Input, Step
from goalgraph_shared.file_view import View
from goalgraph_shared.paths import Scope, clean_path, folders_of
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.files import coverage
from goalgraph_workers.runtime.blobs import Blobs


class Workspace:
    """The methods of a workspace block. Each tool call works on a `branch`, which counts once its step is applied."""

    def __init__(
        self,
        access: FileAccess,
        blobs: Blobs,
        inputs: Mapping[str, Input] | None = None,
        parent: "Workspace | None" = None,
    ) -> None:
        self.access = access
        self.blobs = blobs
        self.inputs = inputs or {}
        """The outputs of the tasks that this one needs. Those of a `for_each` are tables, as files are."""
        self.reads: dict[Read, None] = {}
        self.writes: Layer = {}
        self.portions: list[Portion] = []
        """What a branch's call showed of the files or, outside any call, what the agent's opening did."""
        self.caveats: list[str] = []
        """What was left out, made null or guessed in reading the files. The task's result carries these."""
        self._portions_by_step: dict[int, list[Portion]] = {}
        self._parent = parent
        self._written: ChainMap[str, Entry | None] = ChainMap(self.writes)
        self._written_folders: set[str] = set()
        if parent is not None:
            self._written = parent._written.new_child(self.writes)
            self._written_folders = parent._written_folders

    def branch(self) -> "Workspace":
        return Workspace(self.access, self.blobs, self.inputs, parent=self)

    def apply(self, step: Step) -> None:
        self.reads.update(dict.fromkeys(step.reads))
        self.writes.update(step.writes)
        self._written_folders.update(folder for path in step.writes for folder in folders_of(path))
        self._portions_by_step[step.index] = step.portions
        self.caveats += step.caveats

    @property
    def shown(self) -> dict[str, Extent]:
        """How much of each file the task has seen. A file that it has not seen at all is missing."""
        return coverage.extents(chain(self.portions, *self._portions_by_step.values()))

    def note_shown(self, path: str, extent: Extent) -> None:
        if extent == "whole":
            self.portions.append(coverage.whole(path))
        else:
            self.portions.append(coverage.some_part(path))

    def note_cut(self, step: Step, whole_lines: int) -> None:
        """Note that the model was shown only so many lines of an applied step's result."""
        self._portions_by_step[step.index] = [coverage.cut_after(each, whole_lines) for each in step.portions]

    @cached_property
    def view(self) -> View:
        if self._parent is not None:
            return self._parent.view
        return View(self.blobs.tree(self.access.tree), self.blobs.changes(self.access.changes), self.access.reads)

    @property
    def layer(self) -> Layer:
        if self._parent is None:
            return self.writes
        return {**self._parent.layer, **self.writes}

    def entry(self, path: str) -> Entry | None:
        path = self._as_spelled_here(path)
        if path in self._written:
            return self._written[path]
        self.reads[self.view.observe("file", path)] = None
        return self.view.get(path)

    def find(self, path: str) -> tuple[str, Entry]:
        """Return a file that must exist, with its path as the workspace spells it."""
        path = self._as_spelled_here(path)
        entry = self.entry(path)
        if entry is not None:
            return path, entry
        visible = self.view.matching(layer=self.layer)
        if any(each.startswith(f"{path}/") for each in visible):
            raise ToolError(f"{path!r} is a folder; list_files shows what is in it")
        # A file outside `reads` looks like one that does not exist.
        raise ToolError(unknown("file", path, visible))

    def read(self, path: str) -> bytes:
        return self.content(*self.find(path))

    def read_for_tool(self, path: str) -> bytes:
        """Read a file for a tool that works on all of it."""
        path, entry = self.find(path)
        self.note_shown(path, "whole")
        return self.content(path, entry)

    def content(self, path: str, entry: Entry) -> bytes:
        """Fetch a file that `find` or `scan` gave. This records no read."""
        return self.blobs.get(entry.hash, path)

    def listing(self, pattern: str = "**") -> Tree:
        """Return the matching files, for a result that depends only on their names."""
        return self._matching("listing", pattern)

    def scan(self, pattern: str = "**") -> Tree:
        """Return the matching files, for a result that depends on what any of them holds."""
        return self._matching("scan", pattern)

    def may_write(self, path: str) -> bool:
        return Scope(self.access.writes).allows(path)

    def writable(self, path: str) -> str:
        """Return the path as the workspace spells it. Raises `ToolError` outside `writes`."""
        path = self._as_spelled_here(path)
        if not self.may_write(path):
            allowed = " and ".join(", ".join(patterns) or "nothing" for patterns in self.access.writes)
            raise ToolError(f"this task may not write {path!r}; it may write: {allowed}")
        return path

    def write(self, path: str, content: bytes, *, executable: bool | None = None) -> str:
        path = self.writable(path)
        self._require_room(path)
        if executable is None:
            before = self._entry_in_goal(path)
            executable = before is not None and before.executable
        self.writes[path] = Entry(self.blobs.put(content), len(content), executable)
        self._written_folders.update(folders_of(path))
        return path

    def delete(self, path: str) -> None:
        self.writes[self.writable(path)] = None

    def _matching(self, kind: str, pattern: str) -> Tree:
        try:
            self.reads[self.view.observe(kind, pattern)] = None
        except ValueError as error:
            raise ToolError(f"{pattern!r} is not a file pattern: {error}") from None
        return self.view.matching(pattern, self.layer)

    def _as_spelled_here(self, path: str) -> str:
        """A name with accents is found in either of the two forms that Unicode has for it."""
        try:
            path = clean_path(path)
        except InvalidInput as error:
            raise ToolError(str(error)) from None
        if path.isascii():
            return path
        forms = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        return next((form for form in forms if form in self._written or self.view.get(form)), path)

    def _entry_in_goal(self, path: str) -> Entry | None:
        """This looks beyond `reads`, because the goal's files must stay a tree that a disk can hold."""
        if path in self._written:
            return self._written[path]
        return self._unscoped_view.get(path)

    def _require_room(self, path: str) -> None:
        for folder in folders_of(path):
            if self._entry_in_goal(folder):
                raise ToolError(f"cannot write {path!r}, because {folder!r} is a file; choose another folder")
        if self._entry_in_goal(path) is None and self._is_folder(path):
            raise ToolError(f"cannot write {path!r}, because it is a folder; name a file in it")

    def _is_folder(self, path: str) -> bool:
        """A folder exists for as long as a file in it does."""
        if path not in self._written_folders and path not in self._given_folders:
            return False
        paths = (*self._written, *self.view.changes, *self.view.tree)
        return any(each.startswith(f"{path}/") and self._entry_in_goal(each) for each in paths)

    @cached_property
    def _unscoped_view(self) -> View:
        return View(self.view.tree, self.view.changes, [])

    @cached_property
    def _given_folders(self) -> set[str]:
        if self._parent is not None:
            return self._parent._given_folders
        innermost = {path.rpartition("/")[0] for path in (*self.view.tree, *self.view.changes)}
        return innermost.union(*map(folders_of, innermost))
