"""An attempt's private view of the goal's files, and the layer that it writes."""

from functools import cached_property

from goalgraph_shared.contracts.files import Entry, Layer, Read, Tree
from goalgraph_shared.contracts.work import FileAccess, Step
from goalgraph_shared.file_view import View
from goalgraph_shared.paths import Scope, clean_path
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.runtime.blobs import Blobs
from goalgraph_workers.tooling import ToolError


class Workspace:
    """Its methods block. Each tool call works on a `branch`, which counts only once its step is applied."""

    def __init__(self, access: FileAccess, blobs: Blobs, parent: "Workspace | None" = None) -> None:
        self.access, self.blobs, self._parent = access, blobs, parent
        self.reads: dict[Read, None] = {}
        self.writes: Layer = {}

    def branch(self) -> "Workspace":
        return Workspace(self.access, self.blobs, self)

    def apply(self, step: Step) -> None:
        self.reads.update(dict.fromkeys(step.reads))
        self.writes.update(step.writes)

    @cached_property
    def view(self) -> View:
        if self._parent is not None:
            return self._parent.view
        return View(self.blobs.tree(self.access.tree), self.blobs.changes(self.access.changes), self.access.reads)

    @property
    def layer(self) -> Layer:
        return {**self._parent.layer, **self.writes} if self._parent else self.writes

    def entry(self, path: str) -> Entry | None:
        path, layer = _cleaned(path), self.layer
        if path in layer:
            return layer[path]
        self.reads[self.view.observe("file", path)] = None
        return self.view.get(path)

    def read(self, path: str) -> bytes:
        if (entry := self.entry(path)) is None:
            # A file outside `reads` looks like one that does not exist.
            raise ToolError(unknown("file", path, self.view.matching(layer=self.layer)))
        return self.content(_cleaned(path), entry)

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

    def write(self, path: str, content: bytes, *, executable: bool | None = None) -> str:
        path = self._writable(path)
        if executable is None:
            before = self.layer.get(path) or self.view.get(path)
            executable = before is not None and before.executable
        self.writes[path] = Entry(self.blobs.put(content), len(content), executable)
        return path

    def delete(self, path: str) -> None:
        self.writes[self._writable(path)] = None

    def _matching(self, kind: str, pattern: str) -> Tree:
        try:
            self.reads[self.view.observe(kind, pattern)] = None
        except ValueError as error:
            raise ToolError(f"{pattern!r} is not a file pattern: {error}") from None
        return self.view.matching(pattern, self.layer)

    def _writable(self, path: str) -> str:
        path = _cleaned(path)
        if not self.may_write(path):
            allowed = " and ".join(", ".join(patterns) or "nothing" for patterns in self.access.writes)
            raise ToolError(f"this task may not write {path!r}; it may write: {allowed}")
        return path


def _cleaned(path: str) -> str:
    try:
        return clean_path(path)
    except InvalidInput as error:
        raise ToolError(str(error)) from None
