"""Which files of a user's folder stay behind, for the command line and the dashboard alike."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pathspec import GitIgnoreSpec

from goalgraph_shared.paths import clean_path, compile_globs, for_matching
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import decode_text

_SECRETS = re.compile(r"\.envrc|.*\.env|\.env\.(?!(example|sample|template)$).*", re.IGNORECASE)


class FolderRules:
    """A folder's path ends in a slash, and that of the top one is empty."""

    def __init__(self) -> None:
        self._ignored: dict[str, GitIgnoreSpec] = {}

    def add_gitignore(self, folder: str, content: bytes) -> None:
        patterns: list[Any] = []
        for line in decode_text(content).split("\n"):
            with suppress(ValueError):  # As git does, pass over a line that is no pattern.
                patterns += compile_globs([for_matching(line)]).patterns
        self._ignored[folder] = GitIgnoreSpec(patterns, backend="simple")

    def why_not(self, path: str) -> str | None:
        """For a file or a folder whose own folder is sent."""
        name = path.removesuffix("/").rpartition("/")[2]
        if name.lower() == ".git":
            return "git's own data"
        if _SECRETS.fullmatch(name) and (name.startswith(".env") or not path.endswith("/")):
            return "may hold secrets"
        for folder in reversed(_folders_above(path)):  # The nearest .gitignore that speaks of a path decides.
            spec = self._ignored.get(folder)
            if spec and (is_ignored := spec.check_file(for_matching(path[len(folder) :])).include) is not None:
                return "named in .gitignore" if is_ignored else None
        return None


def why_not_named(path: str) -> str | None:
    try:
        clean_path(path)
    except InvalidInput:
        return "names that are too long, hold a backslash or are not UTF-8"
    return None


def skipped_among(paths: Iterable[str], gitignores: Mapping[str, bytes]) -> dict[str, str]:
    """The files, and the outermost folders, that stay behind, each with its reason."""
    rules, sent = FolderRules(), {""}
    skipped: dict[str, str] = {}
    for folder, content in gitignores.items():
        rules.add_gitignore(folder, content)
    for path in paths:
        for part in (each for each in (*_folders_above(path), path) if each not in sent):
            if reason := skipped.get(part) or rules.why_not(part) or why_not_named(part):
                skipped[part] = reason
                break
            sent.add(part)
    return skipped


def _folders_above(path: str) -> list[str]:
    """Outermost first."""
    return ["", *(path[: place + 1] for place, char in enumerate(path[:-1]) if char == "/")]
