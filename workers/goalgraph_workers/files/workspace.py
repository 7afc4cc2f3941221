"""An attempt's private view of the goal's files, and the layer that it writes."""

import unicodedata
from collections import ChainMap
from functools import cached_property

from goalgraph_shared.contracts.files import Entry, Layer, Read, Tree
from goalgraph_shared.contracts.work import FileAccess, Step
from goalgraph_shared.file_view import View
from goalgraph_shared.paths import Scope, clean_path, folders_of
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.runtime.blobs import Blobs


class Workspace:
    """Its methods block. Each tool call works on a `branch`, which counts only once its step is applied."""

    def __init__(self, access: FileAccess, blobs: Blobs, parent: "Workspace | None" = None) -> None:
        self.access, self.blobs, self._parent = access, blobs, parent
        self.reads: dict[Read, None] = {}
        self.writes: Layer = {}
        self._written: ChainMap[str, Entry | None] = (parent._written if parent else ChainMap()).new_child(self.writes)
        self._written_folders: set[str] = parent._written_folders if parent else set()

    def branch(self) -> "Workspace":
        return Workspace(self.access, self.blobs, self)

    def apply(self, step: Step) -> None:
        self.reads.update(dict.fromkeys(step.reads))
        self.writes.update(step.writes)
        self._written_folders.update(folder for path in step.writes for folder in folders_of(path))

    @cached_property
    def view(self) -> View:
        if self._parent is not None:
            return self._parent.view
        return View(self.blobs.tree(self.access.tree), self.blobs.changes(self.access.changes), self.access.reads)

    @property
    def layer(self) -> Layer:
        return {**self._parent.layer, **self.writes} if self._parent else self.writes

    def entry(self, path: str) -> Entry | None:
        path = self._spelled(path)
        if path in self._written:
            return self._written[path]
        self.reads[self.view.observe("file", path)] = None
        return self.view.get(path)

    def find(self, path: str) -> tuple[str, Entry]:
        """A file that must exist, with its path as the workspace spells it."""
        path = self._spelled(path)
        if (entry := self.entry(path)) is not None:
            return path, entry
        visible = self.view.matching(layer=self.layer)
        if any(each.startswith(f"{path}/") for each in visible):
            raise ToolError(f"{path!r} is a folder; list_files shows what is in it")
        # A file outside `reads` looks like one that does not exist.
        raise ToolError(unknown("file", path, visible))

    def read(self, path: str) -> bytes:
        return self.content(*self.find(path))

    def content(self, path: str, entry: Entry) -> bytes:
        """The content of a file from `scan`."""
        return self.blobs.get(entry.hash, path)

    def listing(self, pattern: str = "**") -> Tree:
        """Matching files, for a result that depends only on their names."""
        return self._matching("listing", pattern)

    def scan(self, pattern: str = "**") -> Tree:
        """Matching files, for a result that depends on what any of them holds."""
        return self._matching("scan", pattern)

    def may_write(self, path: str) -> bool:
        return Scope(self.access.writes).allows(path)

    def writable(self, path: str) -> str:
        """The path as the workspace spells it. Raises `ToolError` outside `writes`."""
        path = self._spelled(path)
        if not self.may_write(path):
            allowed = " and ".join(", ".join(patterns) or "nothing" for patterns in self.access.writes)
            raise ToolError(f"this task may not write {path!r}; it may write: {allowed}")
        return path

    def write(self, path: str, content: bytes, *, executable: bool | None = None) -> str:
        path = self.writable(path)
        self._require_room(path)
        if executable is None:
            before = self._current(path)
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

    def _spelled(self, path: str) -> str:
        """A name with accents is found in either of the two forms that Unicode has for it."""
        try:
            path = clean_path(path)
        except InvalidInput as error:
            raise ToolError(str(error)) from None
        if path.isascii():
            return path
        forms = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        return next((form for form in forms if form in self._written or self.view.get(form)), path)

    def _current(self, path: str) -> Entry | None:
        """Whatever `reads` says: the goal's files must stay a tree that a disk can hold."""
        return self._written[path] if path in self._written else self._whole.get(path)

    def _require_room(self, path: str) -> None:
        if file := next(filter(self._current, folders_of(path)), None):
            raise ToolError(f"cannot write {path!r}, because {file!r} is a file; choose another folder")
        if self._current(path) is None and (path in self._written_folders or path in self._given_folders):
            paths = (*self._written, *self.view.changes, *self.view.tree)
            if any(each.startswith(f"{path}/") and self._current(each) for each in paths):
                raise ToolError(f"cannot write {path!r}, because it is a folder; name a file in it")

    @cached_property
    def _whole(self) -> View:
        return View(self.view.tree, self.view.changes, [])

    @cached_property
    def _given_folders(self) -> set[str]:
        if self._parent is not None:
            return self._parent._given_folders
        innermost = {path.rpartition("/")[0] for path in (*self.view.tree, *self.view.changes)}
        return innermost.union(*map(folders_of, innermost))
