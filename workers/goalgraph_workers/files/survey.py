"""A bounded look at the goal's files, so that the planner does not plan blind."""

from contextlib import suppress
from typing import Any

from goalgraph_shared.contracts.files import Tree
from goalgraph_workers.files.readers import Unreadable, load_document
from goalgraph_workers.files.search import Passage, cut, glance
from goalgraph_workers.files.tables import describe_tables, is_table
from goalgraph_workers.files.workspace import Workspace

_MAX_NAMES = 40
_MAX_PASSAGES = 8
_MAX_PASSAGE_CHARS = 6_000
_MAX_TABLE_CHARS = 3_000
_MAX_SMALL_FILES = 8
_SMALL_FILE_BYTES = 2_000


def survey(workspace: Workspace, query: str) -> dict[str, Any]:
    files = workspace.listing()
    documents = {path: entry for path, entry in files.items() if not is_table(path, entry)}
    passages = glance(workspace, query, _MAX_PASSAGES, documents)
    names = list(dict.fromkeys([*(each["path"] for each in passages), *files]))[:_MAX_NAMES]
    # A fact that matters often shares no word with the goal, as a set-up fee with "cheapest".
    nearby = documents if len(files) <= _MAX_SMALL_FILES else {each["path"]: files[each["path"]] for each in passages}
    passages += [each for each in _of_small_files(workspace, nearby) if each not in passages]
    shown, room = [], _MAX_PASSAGE_CHARS
    for passage in passages:
        if (room := room - len(passage["text"])) >= 0:
            shown.append(passage)
    found = {"file_count": len(files), "files": names, "passages": shown}
    tables = describe_tables(workspace, query, max_chars=_MAX_TABLE_CHARS)
    return {**found, "tables": tables} if tables else found


def _of_small_files(workspace: Workspace, files: Tree) -> list[Passage]:
    passages = []
    for path, entry in files.items():
        if entry.size <= _SMALL_FILE_BYTES:
            with suppress(Unreadable):
                pieces = cut(path, load_document(workspace, path, entry))
                passages += [Passage(path=path, place=each.place, text=each.text) for each in pieces]
    return passages
