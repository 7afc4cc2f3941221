"""The files that a task sees: the input tree with a change set on top, cut down to its `reads`."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from pathspec import GitIgnoreSpec

from goalgraph_shared.contracts.files import Changes, Entry, Layer, Read, Tree
from goalgraph_shared.jsondata import digest
from goalgraph_shared.paths import Scope, compile_globs, for_matching

_MATCH_EVERYTHING = ("**", "", ".", "./")


@lru_cache(maxsize=256)
def _pattern(pattern: str) -> GitIgnoreSpec:
    return compile_globs(for_matching(line).removeprefix("./") for line in pattern.splitlines())


class View:
    def __init__(self, tree: Tree, changes: Changes, reads: Sequence[Sequence[str]]) -> None:
        self.tree = tree
        self.changes = changes
        self.scope = Scope(reads)

    def get(self, path: str) -> Entry | None:
        if not self.scope.allows(path):
            return None
        if path in self.changes:
            return self.changes[path].entry
        return self.tree.get(path)

    def matching(self, pattern: str = "**", layer: Layer | None = None) -> Tree:
        """Return the visible files that match, sorted. Each line of `pattern` works as in `.gitignore`."""
        files = self._visible_with(layer)
        if pattern in _MATCH_EVERYTHING:
            return dict(files)
        spec = _pattern(pattern)
        return {path: entry for path, entry in files.items() if path == pattern or spec.match_file(for_matching(path))}

    def observe(self, kind: str, source: str) -> Read:
        """Return what a read of this kind finds now. If that equals an earlier read, nothing has changed for it."""
        if kind == "listing":
            return Read("listing", source, digest(list(self.matching(source))))
        if kind == "scan":
            contents = [(path, entry.hash, entry.executable) for path, entry in self.matching(source).items()]
            return Read("scan", source, digest(contents))
        entry = self.get(source)
        if entry is None:
            return Read("file", source, "")
        return Read("file", source, entry.hash)

    def _visible_with(self, layer: Layer | None) -> Tree:
        if not layer:
            return self._visible
        entries = sorted({**self._visible, **layer}.items())
        return {path: entry for path, entry in entries if entry is not None}

    @cached_property
    def _visible(self) -> Tree:
        visible = {}
        for path in sorted({**self.tree, **self.changes}):
            entry = self.get(path)
            if entry is not None:
                visible[path] = entry
        return visible
