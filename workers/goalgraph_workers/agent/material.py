"""What an agent is shown of its files before its first step: names, small files whole, passages of large ones."""

import posixpath
import re
from dataclasses import dataclass, field

from goalgraph_shared.contracts.files import Entry, Tree
from goalgraph_shared.contracts.work import Assignment, Extent
from goalgraph_shared.text import shorten
from goalgraph_workers.files.passages import Passage
from goalgraph_workers.files.readers import Unreadable, is_converted, load_document, note_encoding
from goalgraph_workers.files.readers.document import PICTURE
from goalgraph_workers.files.search import is_never_text, search_sample
from goalgraph_workers.files.tables import is_table
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.prompts import name_some

_MAX_NAMES = 40
_FEW_FILES = 20
_TAG_CHARS = 25
_MAX_CONVERTED_BYTES = 200_000
_MAX_BYTES_A_CHAR = 4
_CANDIDATES = 12
_LEADS = 2
_PASSAGES_SHARE = 0.4


@dataclass
class Material:
    names: str = ""
    texts: dict[str, str] = field(default_factory=dict)
    """By path, with the place after a comma if it is only a passage."""
    sources: list[str] = field(default_factory=list)
    """The files that the task is about: those that it names, or else all that it sees."""
    is_named: bool = False
    """The task names its sources."""
    is_everything: bool = True
    """No reading tool could show the task more."""


def find_material(workspace: Workspace, assignment: Assignment, task: str, room_chars: int) -> Material:
    """All that is shown counts as read, and a refresh goes by that.

    So a part of a plan that names its files is shown no others, and a reviewer only those that were changed.
    Tables are described elsewhere for a task that can query them.
    """
    visible = workspace.view.matching(layer=workspace.layer)
    is_review = assignment.kind == "review"
    named = {
        path: entry
        for path, entry in visible.items()
        if _stands_in(path, task) or (is_review and path in workspace.view.changes)
    }
    restates_goal = bool(assignment.goal and assignment.goal.strip() in task)
    is_named = is_review or (bool(named.keys() - workspace.layer) and not restates_goal)
    # The files of a draft come first, since the task is to mend them.
    named = {path: entry for path, entry in workspace.layer.items() if entry is not None} | named
    files = named
    if not is_named:
        files = named | workspace.listing()
    documents = files
    if "query_tables" in assignment.tools:
        documents = {path: entry for path, entry in files.items() if not is_table(path, entry)}

    texts = _whole(workspace, documents, room_chars)
    # Only read_file shows a picture.
    is_everything = texts is not None and len(files) == len(visible) and not any(map(PICTURE.search, texts.values()))
    if texts is None:
        texts = _whole(workspace, {path: documents[path] for path in named if path in documents}, room_chars) or {}
        rest = {path: entry for path, entry in documents.items() if path not in texts}
        room_left = room_chars - sum(map(len, texts.values()))
        texts |= _passages(workspace, rest, task, room_left * _PASSAGES_SHARE)
    sources = [path for path in documents if path not in workspace.layer and not is_never_text(path)]
    names = shorten(name_some(list(files), _MAX_NAMES), room_chars // 4)
    return Material(names, texts, sources, is_named, is_everything)


def _whole(workspace: Workspace, files: Tree, room_chars: int) -> dict[str, str] | None:
    """Return the text of each file, or None if they do not all fit."""
    if not _are_worth_loading(files, room_chars):
        return None
    texts = {}
    extents: dict[str, Extent] = {}
    for path in files:
        try:
            document = load_document(workspace, *workspace.find(path))
        except Unreadable as error:
            texts[path] = str(error)
        else:
            texts[path] = document.text.strip()
            extents[path] = "part" if document.gaps() else "whole"
    if sum(map(len, texts.values())) > room_chars:
        return None
    for path, extent in extents.items():
        workspace.note_shown(path, extent)
        note_encoding(workspace, path, files[path].hash)
    return texts


def _are_worth_loading(files: Tree, room_chars: int) -> bool:
    """Loading a file counts as reading it, so many are loaded only if their sizes, with their tags, fit the room."""
    if len(files) <= _FEW_FILES:
        return all(_may_fit(path, entry, room_chars) for path, entry in files.items())
    return sum(entry.size + len(path) + _TAG_CHARS for path, entry in files.items()) <= room_chars


def _may_fit(path: str, entry: Entry, room_chars: int) -> bool:
    if is_converted(path):
        return entry.size <= _MAX_CONVERTED_BYTES
    return entry.size <= _MAX_BYTES_A_CHAR * room_chars


def _passages(workspace: Workspace, files: Tree, task: str, room_chars: float) -> dict[str, str]:
    """Pick the best passages, and those of the files that they name: what one file leaves open, another may say."""
    found = search_sample(workspace, task, _CANDIDATES, files).passages
    leads = (_of_named_files(found, task) or found)[:_LEADS]
    lead_text = " ".join(each["text"] for each in leads)
    titles = [title for title in map(_title, files) if _stands_in(title, lead_text)]
    about_titles = search_sample(workspace, " ".join([*titles, task]), _CANDIDATES, files).passages
    texts: dict[str, str] = {}
    for each in (*leads, *_of_named_files(about_titles, lead_text), *found):
        label = f"{each['path']}, {each['place']}"
        if label not in texts and len(each["text"]) <= room_chars:
            texts[label] = each["text"]
            room_chars -= len(each["text"])
            _note_passage(workspace, each)
    return texts


def _note_passage(workspace: Workspace, passage: Passage) -> None:
    """Finding the file records a read of it, so that the passage can be quoted. A short file is a single passage."""
    path, entry = workspace.find(passage["path"])
    may_be_whole = entry.size <= _MAX_BYTES_A_CHAR * len(passage["text"])
    if may_be_whole and load_document(workspace, path, entry).text.split() == passage["text"].split():
        workspace.note_shown(path, "whole")
    else:
        workspace.note_shown(path, "part")


def _of_named_files(passages: list[Passage], text: str) -> list[Passage]:
    """Pick the best passage of each file whose title stands in the text."""
    best = {_title(each["path"]): each for each in reversed(passages) if _stands_in(_title(each["path"]), text)}
    return sorted(best.values(), key=passages.index)


def _title(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].replace("_", " ").partition(" (")[0]


def _stands_in(name: str, text: str) -> bool:
    name = name.casefold()
    text = text.casefold()
    return name in text and re.search(rf"(?<![\w/]){re.escape(name)}(?![\w/])", text) is not None
