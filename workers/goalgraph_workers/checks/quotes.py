"""The `quotes` check: each cited passage stands in a source that this task or an ancestor read."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Source
from goalgraph_shared.text import shorten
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


def note_cited_files(workspace: Workspace, sources: list[Source]) -> None:
    """A search records only its pattern. Recording the files cited from it lets later tasks quote them too."""
    for source in sources:
        for read in _searched(workspace, list(workspace.reads), _names(source)):
            workspace.reads[read] = None


def quotes_fault(workspace: Workspace, sources: list[Source]) -> str | None:
    if not sources:
        return "nothing is cited; give each source with an exact quote"
    cited = [form for source in sources for name in _names(source) for form in (name, f"./{name}", f"{name}/")]
    reads = [*workspace.reads, *workspace.blobs.read_before(cited)]

    @cache
    def texts_of(read: Read) -> set[str]:
        content = workspace.blobs.get(read.hash, read.source if read.kind == "file" else None)
        text = content.decode() if read.kind == "page" else document_text(read.source, content)
        return set(map(_plain, {text, _READERS_MARK.sub("", text)}))

    faults = []
    for source in sources:
        names, quote = _names(source), _pieces(source.quote)
        found = [each for each in reads if each.kind in ("file", "page") and each.hash and _bare(each.source) in names]
        found = found or list(_searched(workspace, reads, names))
        longest = max((len(each.source) for each in found), default=0)  # "a" is not meant by "a b.txt, page 2".
        if not (found := [each for each in found if len(each.source) == longest]):
            faults.append(f"{source.source} was not read by this task or by one before it")
        elif not quote:
            faults.append(f"{source.source} is cited without a quote")
        elif not any(_says(text, quote) for each in found for text in texts_of(each)):
            faults.append(f"{source.source} does not say {shorten(source.quote, 200)!r}; quote it word for word")
    return "; ".join(faults) or None


def _searched(workspace: Workspace, reads: list[Read], names: set[str]) -> Iterator[Read]:
    # From the view, not the layer: what a task wrote itself is no source.
    for pattern in {each.source for each in reads if each.kind == "scan"}:
        for name in names:
            with suppress(ValueError):
                if workspace.view.get(name) and (pattern == "**" or name in workspace.view.matching(pattern)):
                    yield workspace.view.observe("file", name)


def _names(source: Source) -> set[str]:
    """As it is cited, and without whatever place follows, such as `:12` or `, section Fees`."""
    name = source.source.strip(" `")
    return {_bare(name), *(_bare(name[: found.start()]) for found in _PLACE_START.finditer(name))}


def _bare(name: str) -> str:
    return name.removeprefix("./").removesuffix("/")


def _pieces(quote: str) -> list[str]:
    """An ellipsis leaves words out."""
    return [piece for each in _ELLIPSIS.split(_plain(quote)) if (piece := each.strip("\"'. "))]


def _says(text: str, pieces: list[str]) -> bool:
    at = 0
    for piece in pieces:
        if (found := _passage(piece).search(text, at)) is None:
            return False
        at = found.end()
    return True


def _passage(quote: str) -> re.Pattern[str]:
    # "costs 12" is no quote of "costs 120" or "costs 12.50".
    before = r"(?<!\d)(?<!\d\.)" if quote[0].isdigit() else ""
    after = r"(?!\d|\.\d|,\d{3}(?!\d))" if quote[-1].isdigit() else ""
    return re.compile(before + re.escape(quote) + after)


def _plain(text: str) -> str:
    """Line breaks, case, Markdown's marks and the shape of quotation marks are not part of what a passage says."""
    return " ".join(unicodedata.normalize("NFKC", _MARKDOWN.sub("", text)).translate(_TYPOGRAPHY).casefold().split())
