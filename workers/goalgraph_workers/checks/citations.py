"""The citations in what a task delivers. Each is a footnote: `[^1]: terms/acme.md, page 2: "the exact words"`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.contracts.outcome import Source
from goalgraph_workers.checks.draft import texts_in
from goalgraph_workers.files.readers import Unreadable, load_document
from goalgraph_workers.files.readers.document import suffix_of
from goalgraph_workers.files.workspace import Workspace

CITATION_FORM = '[^1]: PATH or URL: "the exact words"'
HOW_TO_CITE = (
    "In a document that you write, put a mark such as [^1] after each fact, and give each mark a line of its own: "
    f"{CITATION_FORM}"
)

_PROSE_SUFFIXES = (".md", ".markdown", ".txt", ".html", ".htm", ".docx", ".odt", ".pdf")
_CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
# In a Word document that `write_file` made, `[^1]:` has become `[1]`. A note ends at an empty line or the next note.
_MARK = r"[-* ]{0,4}(?:\[\^[\w-]+\]:?|\[\d+\]:?|\[\w{2,}\](?= ))"
_NOTE = re.compile(rf"^{_MARK} *(\S.*(?:\n(?!{_MARK}) *\S.*)*)", re.MULTILINE)
_QUOTE = re.compile(r'["“„«](.+?)["”“»][^"”“»\n]*$', re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\[[^\]\n]*\]\(<?([^)>\n]+)>?\)")
_SUFFIX = r"\w\.[a-z][a-z0-9]{1,7}"
# A path with spaces must end at a punctuation mark, or "Runs on Node.js only" would be one.
_STARTS_WITH_SOURCE = re.compile(rf"https?://|\S*{_SUFFIX}\b|[^,;\n]*{_SUFFIX}(?:[,:;#]| \(|\.?$)")
_MAX_NOTE_CHARS = 5_000


@dataclass(frozen=True)
class Citation:
    place: str
    """The file in which the citation stands, or "the output"."""
    source: Source


def delivered_citations(workspace: Workspace, output: Any, *, of_whole_plan: bool) -> list[Citation]:
    """The notes that a file had before the task changed it are not the task's to answer for."""
    found = [Citation("the output", source) for text in texts_in(output) for source in citations_in(text)]
    for path, entry in workspace.layer.items():
        before = _citations_in_file(workspace, path, workspace.view.get(path))
        found += [Citation(path, each) for each in _citations_in_file(workspace, path, entry) if each not in before]
    if of_whole_plan:
        for path in sorted(workspace.view.changes.keys() - workspace.view.tree.keys()):
            found += [Citation(path, each) for each in _citations_in_file(workspace, path, workspace.entry(path))]
    return found


def _citations_in_file(workspace: Workspace, path: str, entry: Entry | None) -> list[Source]:
    if entry is not None and suffix_of(path) in _PROSE_SUFFIXES:
        with suppress(Unreadable):
            return list(citations_in(load_document(workspace, path, entry).text))
    return []


def citations_in(text: str) -> Iterator[Source]:
    """A note that neither begins with a source nor gives a quote after a colon is a remark, and no citation."""
    for note in _NOTE.findall(_CODE_BLOCK.sub("", text)):
        quoted = _QUOTE.search(note, 0, _MAX_NOTE_CHARS)
        if quoted is None:
            head = note[:_MAX_NOTE_CHARS].partition("\n")[0]
            quote = ""
        else:
            head = note[: quoted.start()]
            quote = quoted[1]
        name = _LINK.sub(lambda link: _target(link[1]), head)
        name = re.sub("[`*<>]", "", name).strip()
        if _STARTS_WITH_SOURCE.match(name) or (quote and name.endswith(":")):
            yield Source(source=name.rstrip(" .,:;-\u2013\u2014"), quote=quote)


def _target(link: str) -> str:
    """A link to a file has its spaces escaped, while a page was fetched by its address as it stands."""
    if "://" in link:
        return link
    return unquote(link)
