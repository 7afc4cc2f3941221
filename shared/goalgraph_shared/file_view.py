"""The files that a task sees: the input tree with a change set on top, cut down to its `reads`."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from pathspec import GitIgnoreSpec

from goalgraph_shared.contracts.files import Changes, Entry, Layer, Read, Tree
from goalgraph_shared.jsondata import digest
from goalgraph_shared.paths import Scope, compile_globs, for_matching


@lru_cache(maxsize=256)
def _pattern(pattern: str) -> GitIgnoreSpec:
    return compile_globs(for_matching(line).removeprefix("./") for line in pattern.splitlines())


class View:
    def __init__(self, tree: Tree, changes: Changes, reads: Sequence[Sequence[str]]) -> None:
        self.tree, self.changes, self.scope = tree, changes, Scope(reads)

    def get(self, path: str) -> Entry | None:
        if not self.scope.allows(path):
            return None
        return self.changes[path].entry if path in self.changes else self.tree.get(path)

    def matching(self, pattern: str = "**", layer: Layer | None = None) -> Tree:
        """The visible files that match, sorted. Each line of `pattern` works as in `.gitignore`."""
        files = sorted({**self._visible, **layer}.items()) if layer else self._visible.items()
        spec = None if pattern in ("**", "", ".", "./") else _pattern(pattern)
        return {
            path: entry
            for path, entry in files
            if entry is not None and (spec is None or path == pattern or spec.match_file(for_matching(path)))
        }

    def observe(self, kind: str, source: str) -> Read:
        """What a read of this kind finds now. If it equals an earlier one, nothing has changed for it."""
        if kind == "listing":
            return Read("listing", source, digest(list(self.matching(source))))
        if kind == "scan":
            contents = [(path, entry.hash, entry.executable) for path, entry in self.matching(source).items()]
            return Read("scan", source, digest(contents))
        entry = self.get(source)
        return Read("file", source, entry.hash if entry else "")

    @cached_property
    def _visible(self) -> Tree:
        paths = sorted({**self.tree, **self.changes})
        return {path: entry for path in paths if (entry := self.get(path)) is not None}
