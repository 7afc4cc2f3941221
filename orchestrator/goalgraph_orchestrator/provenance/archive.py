"""A goal's whole record as a ZIP archive, in the objects of the public API. docs/refresh.md lists its members."""

import stat
import zipfile
from collections.abc import Iterable
from typing import IO, Any

from pydantic_core import to_json

from goalgraph_orchestrator import views
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import ROOT
from goalgraph_orchestrator.files.storage import load_changes, load_tree
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.stores import Stores

FORMAT = 1
_ALL = 2**31 - 1


def write_archive(stores: Stores, connection: Connection, graph: Graph, target: IO[bytes]) -> None:
    goal, storage = graph.goal, stores.blobs.of(graph.goal.tenant)
    tasks = [task for task in graph.tasks.values() if task.id != ROOT]
    files = {f"inputs/{path}": entry for path, entry in load_tree(storage, goal.tree).items()}
    files |= {f"outputs/{path}": each.entry for path, each in load_changes(storage, goal.changes).items() if each.entry}
    # What tasks wrote or fetched on the way, and no input or output holds.
    passing = {read.hash for task in tasks for read in task.reads if read.kind in ("file", "page") and read.hash}
    for name in {task.changes for task in tasks}:
        edits = (edit for version in load_changes(storage, name).values() for edit in version.edits)
        passing |= {edit.entry.hash for edit in edits if edit.entry}
    passing -= {entry.hash for entry in files.values()}
    submission = views.submission_view(storage, graph.brief, graph.root)

    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, content: bytes, *, executable: bool = False) -> None:
            member = zipfile.ZipInfo(name, views.moment(goal.created_at).timetuple()[:6])
            member.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)

        def add_lines(name: str, items: Iterable[Any]) -> None:
            add(f"{name}.jsonl", b"".join(to_json(item) + b"\n" for item in items))

        hashes = {name: entry.hash for name, entry in files.items()}
        add("manifest.json", to_json({"format": FORMAT, "goal": goal.id, "files": hashes}, indent=2))
        add("goal.json", to_json(views.goal_view(stores, connection, goal), indent=2))
        add("submission.json", to_json(submission, indent=2))
        add_lines("tasks", (views.task_detail(stores, connection, goal, task.id) for task in tasks))
        add_lines("revisions", queries.revisions(connection, goal.id, 0, _ALL))
        add_lines("requests", (views.request_view(storage, each) for each in graph.requests.values()))
        add_lines("events", map(views.event_view, queries.events(connection, goal.id, 0, _ALL)))
        for name, entry in files.items():
            add(name, storage.get(entry.hash), executable=entry.executable)
        for name in sorted(passing):
            if storage.size(name) is not None:
                add(f"blobs/{name}", storage.get(name))
