"""Sending a goal's input files, and fetching those that it produced."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goalgraph.operations.calls import Call, Operation, blocking, path_of, send
from goalgraph_shared.jsondata import content_hash, encode
from goalgraph_shared.problems import InvalidInput

Files = str | os.PathLike[str] | Mapping[str, str | bytes]


def upload(files: Files) -> Operation[dict[str, Any]]:
    """Send what the service does not have yet, and return the `files` of a submission."""
    contents = yield from blocking(lambda: _read(files))
    hashes = {path: content_hash(content) for path, content in contents.items()}
    asked = encode({"hashes": list(set(hashes.values()))})
    missing = set(json.loads((yield from send(Call("POST", path_of("blobs", "missing"), asked))))["hashes"])
    for path, name in hashes.items():
        if name in missing:
            missing.remove(name)
            yield from send(Call("PUT", path_of("blobs", name), contents[path]))
    return {path: {"hash": name, "size": len(contents[path])} for path, name in hashes.items()}


def read_file(goal_id: str, path: str) -> Operation[bytes]:
    """A file as the goal left it."""
    return send(Call("GET", path_of("goals", goal_id, "files", path)))


def _read(files: Files) -> dict[str, bytes]:
    if isinstance(files, Mapping):
        return {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}
    folder = Path(files)
    if not folder.is_dir():
        raise InvalidInput(f"there is no folder {folder}; check the path")
    visible = (path for path in folder.rglob("[!.]*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in visible}
