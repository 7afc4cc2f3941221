"""Text documents, slides and e-books, which anydoc reads. Headings, lists and tables are marked as in Markdown."""

import textwrap
from collections.abc import Iterable, Iterator

import anydoc

from goalgraph_workers.files.readers.document import (
    ENCRYPTED,
    Mark,
    Unreadable,
    check_box,
    item_label,
    not_read,
    table_row,
)
from goalgraph_workers.files.readers.markup import spelled_out
from goalgraph_workers.files.readers.package import passed_over
from goalgraph_workers.files.readers.reading import Reading

_OLD_FORMAT = not_read(
    "the headers and comments of this old format, and which text is raised, hidden or deleted; save it as .{}x"
)


def read(path: str, content: bytes, reading: Reading) -> str:
    kind = anydoc.format_from_bytes(content)
    if kind is None:
        raise ValueError("its content is no document")
    try:
        document = anydoc.to_document(spelled_out(path, content, kind), kind)
    except anydoc.EncryptedError:
        raise Unreadable(path, ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(path, f"it is over the reader's limit {error.limit}; split it") from None
    text = _Text(document, reading).whole()
    if kind in ("doc", "ppt"):
        return f"{_OLD_FORMAT.format(kind)}\n\n{text}"
    return "\n\n".join([text, *passed_over(content)])


class _Text:
    """anydoc's own Markdown escapes signs such as `$`, so that it could not be quoted, and leaves out pictures."""

    def __init__(self, document: anydoc.Document, reading: Reading) -> None:
        self._document = document
        self._reading = reading
        self._pictures = {each.id: each.data for each in document.assets}
        self._notes = {note.id: number for number, note in enumerate(document.notes, 1)}

    def whole(self) -> str:
        notes = (f"[^{self._notes[note.id]}]: {self._blocks(note.blocks)}" for note in self._document.notes)
        return "\n\n".join([self._blocks(self._document.blocks, "\n\n"), *notes])

    def _blocks(self, blocks: Iterable[anydoc.Block], between: str = "\n") -> str:
        return between.join(filter(str.strip, map(self._block, blocks)))

    def _block(self, block: anydoc.Block) -> str:
        if block.table:
            return "\n".join(self._rows(block.table))
        if block.list:
            return "\n".join(self._items(block.list))
        if block.blocks:
            return textwrap.indent(self._blocks(block.blocks), "> ")
        text = block.text or "".join(map(self._inline, block.content or [])).strip()
        if block.level and text:
            return f"{'#' * block.level} {text}"
        return text

    def _rows(self, table: anydoc.Table) -> Iterator[str]:
        """A cell that spans rows stands in each of them."""
        texts = [[self._cell(slot.cell) for slot in row] for row in table.grid]
        for row, slots in zip(texts, table.grid, strict=True):
            cells = list(row)
            for at, slot in enumerate(slots):
                if slot.origin_col == at:
                    cells[at] = texts[slot.origin_row or 0][at]
            if len(cells) == 1:
                yield cells[0]
            else:
                yield table_row(cells)

    def _cell(self, cell: anydoc.Cell | None) -> str:
        if cell is None:
            return ""
        return self._blocks(cell.blocks)

    def _items(self, listed: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(listed.items, listed.start):
            label = item.marker_label or item_label(listed.marker, number)
            yield f"{label} {self._blocks(item.blocks)}".replace("\n", "\n  ")

    def _inline(self, inline: anydoc.Inline) -> str:
        if inline.kind == "note_ref":
            return f"[^{self._notes.get(inline.note_id or '', '')}]"
        if inline.kind == "checkbox":
            return check_box(bool(inline.checked)) + " "
        if inline.source:
            return self._image(inline.alt, inline.source.asset_id)
        text = inline.text or "".join(map(self._inline, inline.content or []))
        if inline.kind == "line_break":
            text = "\n"
        elif inline.kind == "math":
            text = text.replace("\\times ", "\N{MULTIPLICATION SIGN}")
        if inline.style and inline.style.strike:
            return Mark.STRUCK.around(text)
        return text

    def _image(self, description: str | None, asset: int | None) -> str:
        """A picture that stands in several places is read in the first."""
        texts = []
        if description:
            texts.append(f"[image: {description}]")
        if asset is not None and (content := self._pictures.pop(asset, None)):
            texts.append(self._reading.embedded(content))
        return "".join(f"\n{text}\n" for text in texts if text)
