"""What an agent is shown of its files before its first step: names, small files whole, passages of large ones."""

import posixpath
import re
from dataclasses import dataclass

from goalgraph_shared.contracts.files import Tree
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.text import shorten
from goalgraph_workers.files.passages import Passage
from goalgraph_workers.files.readers import Unreadable, is_converted, load_document
from goalgraph_workers.files.readers.document import PICTURE
from goalgraph_workers.files.search import glance
from goalgraph_workers.files.tables import is_table
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.prompts import is_whole_goal

_MAX_NAMES = 40
_MAX_WHOLE_FILES = 20
_MAX_CONVERTED_BYTES = 200_000
_CANDIDATES = 12
_LEADS = 2
_PASSAGES_SHARE = 0.4


@dataclass
class Material:
    names: str
    texts: dict[str, str]
    """By path, with the place after a comma if it is only a passage."""
    is_everything: bool


def find_material(workspace: Workspace, assignment: Assignment, task: str, room_chars: int) -> Material:
    """All that is shown counts as read, and a refresh goes by that.

    So a part of a plan that names its files is shown no others, and a reviewer only those that were changed.
    Tables are described elsewhere for a task that can query them.
    """
    view, is_review, queries = workspace.view, assignment.kind == "review", "query_tables" in assignment.tools
    named = {
        path: entry
        for path, entry in view.matching().items()
        if _stands_in(path, task) or (is_review and path in view.changes)
    }
    is_narrow = is_review or (named and not is_whole_goal(assignment, task))
    files = named if is_narrow else named | workspace.listing()
    documents = {path: entry for path, entry in files.items() if not (queries and is_table(path, entry))}
    texts = _whole(workspace, documents, room_chars)
    # Only read_file shows a picture.
    is_everything = (
        texts is not None and len(files) == len(view.matching()) and not any(map(PICTURE.search, texts.values()))
    )
    if texts is None:
        texts = _whole(workspace, {path: documents[path] for path in named if path in documents}, room_chars) or {}
        rest = {path: entry for path, entry in documents.items() if path not in texts}
        texts |= _passages(workspace, rest, task, (room_chars - sum(map(len, texts.values()))) * _PASSAGES_SHARE)
    more = f" and {len(files) - _MAX_NAMES:,} more" if len(files) > _MAX_NAMES else ""
    return Material(shorten(", ".join(list(files)[:_MAX_NAMES]), room_chars // 4) + more, texts, is_everything)


def _whole(workspace: Workspace, files: Tree, room_chars: int) -> dict[str, str] | None:
    """None if they do not all fit."""
    if len(files) > _MAX_WHOLE_FILES:
        return None
    if any(
        entry.size > (_MAX_CONVERTED_BYTES if is_converted(path) else 4 * room_chars) for path, entry in files.items()
    ):
        return None
    texts = {}
    for path in files:
        try:
            texts[path] = load_document(workspace, *workspace.find(path)).text.strip()
        except Unreadable as error:
            texts[path] = str(error)
    return texts if sum(map(len, texts.values())) <= room_chars else None


def _passages(workspace: Workspace, files: Tree, task: str, room_chars: float) -> dict[str, str]:
    """The best passages, and those of the files that they name: what one file leaves open, another may say."""
    found = glance(workspace, task, _CANDIDATES, files)
    leads = (_of_named_files(found, task) or found)[:_LEADS]
    lead_text = " ".join(each["text"] for each in leads)
    titles = [title for path in files if _stands_in(title := _title(path), lead_text)]
    linked = _of_named_files(glance(workspace, " ".join([*titles, task]), _CANDIDATES, files), lead_text)
    texts: dict[str, str] = {}
    for each in (*leads, *linked, *found):
        label = f"{each['path']}, {each['place']}"
        if label not in texts and len(each["text"]) <= room_chars:
            texts[label] = each["text"]
            room_chars -= len(each["text"])
            workspace.entry(each["path"])  # So that it can be quoted.
    return texts


def _of_named_files(passages: list[Passage], text: str) -> list[Passage]:
    """The best one for each title that stands in the text."""
    best = {_title(each["path"]): each for each in reversed(passages) if _stands_in(_title(each["path"]), text)}
    return sorted(best.values(), key=passages.index)


def _title(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].replace("_", " ").partition(" (")[0]


def _stands_in(name: str, text: str) -> bool:
    name, text = name.casefold(), text.casefold()
    return name in text and re.search(rf"(?<![\w/]){re.escape(name)}(?![\w/])", text) is not None
