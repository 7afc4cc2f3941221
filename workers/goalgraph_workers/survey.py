"""A bounded look at the goal's files, so that the planner does not plan blind."""

from typing import Any

from goalgraph_workers.search import search
from goalgraph_workers.workspace import Workspace

_MAX_NAMES = 40
_MAX_PASSAGES = 6


def survey(workspace: Workspace, query: str) -> dict[str, Any]:
    files = workspace.listing()
    passages = search(workspace, query, _MAX_PASSAGES)
    names = list(dict.fromkeys([*(each["path"] for each in passages), *files]))[:_MAX_NAMES]
    return {"file_count": len(files), "files": names, "passages": passages}
