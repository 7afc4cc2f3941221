"""The `quotes` check: each cited passage stands in a source that this task or an ancestor read."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Source
from goalgraph_shared.text import shorten
from goalgraph_workers.checks.citations import CITATION_FORM, Citation
from goalgraph_workers.files.readers import document_text
from goalgraph_workers.files.workspace import Workspace

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", "\u00ad\u200b")
_MARKDOWN = re.compile(
    r"^ *(?:#{1,6}|>+|[-+*]) +|[*`|]|~~|(?<![^\W_])_+|_+(?![^\W_])|\[(?=[^\]\n]{0,300}\]\()|\]\([^)\n]{0,500}\)",
    re.MULTILINE,
)
# A quote may run over the end of a page, and may leave out the mark of a footnote.
_READERS_MARK = re.compile(r"\[(?:page|slide) \d+\]|\[\^\d+\]|\^\d+")
_ELLIPSIS = re.compile(r"\[?\.\.\.\]?")
_PLACE_START = re.compile(r"[\s#,:;(\[]")
_MAX_FAULTS = 20


def note_cited_files(workspace: Workspace, sources: list[Source]) -> None:
    """A search records only its pattern. Recording the files cited from it lets later tasks quote them too."""
    for source in sources:
        for read in _searched_files(workspace, list(workspace.reads), _possible_names(source)):
            workspace.reads[read] = None


def quotes_fault(workspace: Workspace, sources: list[Source], citations: list[Citation]) -> str | None:
    """`sources` are those that the task listed, and `citations` stand in what it delivers."""
    if not sources and not citations:
        return "nothing is cited; give each source with an exact quote"
    evidence = _Evidence(workspace, [*sources, *(each.source for each in citations)])
    faults = [fault for source in sources if (fault := evidence.fault(source, needs_quote=True))]
    for citation in citations:
        if fault := evidence.fault(citation.source, needs_quote=False):
            faults.append(f"in {citation.place}, {fault} (a citation is {CITATION_FORM})")
    return "; ".join(list(dict.fromkeys(faults))[:_MAX_FAULTS]) or None


class _Evidence:
    """What this task and those before it have read of the cited sources."""

    def __init__(self, workspace: Workspace, cited: list[Source]) -> None:
        names = {name for source in cited for name in _possible_names(source)}
        forms = [form for name in sorted(names) for form in (name, f"./{name}", f"{name}/")]
        self._workspace = workspace
        self._reads = [*workspace.reads, *workspace.blobs.read_before(forms)]
        self._texts: dict[Read, set[str]] = {}

    def fault(self, source: Source, *, needs_quote: bool) -> str | None:
        reads = self._reads_of(source)
        if not reads:
            return f"{shorten(source.source, 200)} was not read by this task or by one before it"
        pieces = _pieces(source.quote)
        if needs_quote and not pieces:
            return f"{source.source} is cited without a quote"
        if pieces and not any(_says(text, pieces) for read in reads for text in self._texts_of(read)):
            return f"{source.source} does not say {shorten(source.quote, 200)!r}; quote it word for word"
        return None

    def _reads_of(self, source: Source) -> list[Read]:
        names = _possible_names(source)
        found = [each for each in self._reads if _has_content(each) and _bare(each.source) in names]
        found = found or list(_searched_files(self._workspace, self._reads, names))
        # The file "a" is not meant by "a b.txt, page 2".
        longest = max((len(each.source) for each in found), default=0)
        return [each for each in found if len(each.source) == longest]

    def _texts_of(self, read: Read) -> set[str]:
        if read not in self._texts:
            if read.kind == "page":
                text = self._workspace.blobs.get(read.hash).decode()
            else:
                text = document_text(read.source, self._workspace.blobs.get(read.hash, read.source))
            self._texts[read] = set(map(_plain, {text, _READERS_MARK.sub("", text)}))
        return self._texts[read]


def _has_content(read: Read) -> bool:
    return read.kind in ("file", "page") and bool(read.hash)


def _searched_files(workspace: Workspace, reads: list[Read], names: set[str]) -> Iterator[Read]:
    """The files come from the view and not from the layer, because what a task wrote itself is no source."""
    view = workspace.view
    for pattern in {each.source for each in reads if each.kind == "scan"}:
        for name in names:
            with suppress(ValueError):
                if view.get(name) and (pattern == "**" or name in view.matching(pattern)):
                    yield view.observe("file", name)


def _possible_names(source: Source) -> set[str]:
    """Return the source as it is cited, and without whatever place may follow, such as `:12` or `, section Fees`."""
    name = source.source.strip(" `")
    return {_bare(name), *(_bare(name[: found.start()]) for found in _PLACE_START.finditer(name))}


def _bare(name: str) -> str:
    return name.removeprefix("./").removesuffix("/")


def _pieces(quote: str) -> list[str]:
    """An ellipsis leaves words out, so it cuts a quote into pieces."""
    pieces = (each.strip("\"'. ") for each in _ELLIPSIS.split(_plain(quote)))
    return list(filter(None, pieces))


def _says(text: str, pieces: list[str]) -> bool:
    at = 0
    for piece in pieces:
        found = _pattern_of(piece).search(text, at)
        if found is None:
            return False
        at = found.end()
    return True


def _pattern_of(piece: str) -> re.Pattern[str]:
    """A number must be quoted whole: "costs 12" is no quote of "costs 120" or "costs 12.50"."""
    pattern = re.escape(piece)
    if piece[0].isdigit():
        pattern = r"(?<!\d)(?<!\d\.)" + pattern
    if piece[-1].isdigit():
        pattern += r"(?!\d|\.\d|,\d{3}(?!\d))"
    return re.compile(pattern)


def _plain(text: str) -> str:
    """Line breaks, case, Markdown's marks and the shape of quotation marks are not part of what a passage says."""
    text = unicodedata.normalize("NFKC", _MARKDOWN.sub("", text))
    return " ".join(text.translate(_TYPOGRAPHY).casefold().split())
