"""Word documents, with headings and tables marked as in Markdown, and tracked changes accepted."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from goalgraph_workers.files.readers.document import Document, Unreadable, office_archive, table_row

_PARAGRAPH, _TABLE, _ROW, _CELL, _TEXT = (qn(f"w:{name}") for name in ("p", "tbl", "tr", "tc", "t"))
_SIGNS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# A text box is stored twice, the second time as a fallback for old programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_UNSEEN = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), _FALLBACK}
_MARGINS = (RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER, RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES)


def read(path: str, content: bytes) -> Document:
    office_archive(path, content)
    document = docx.Document(io.BytesIO(content))
    levels = {
        style.style_id: int(match[1] or 1)
        for style in document.styles
        if (match := re.fullmatch(r"heading (\d)|title", style.name or "", re.IGNORECASE))
    }
    blocks = list(_blocks(document.element.body, levels))
    if not blocks and any(document.element.body.iter(qn("w:drawing"), qn("w:pict"))):
        raise Unreadable(path, "it holds only pictures, as with a scan; run OCR on it first")
    margins = (parse_xml(each.target_part.blob) for each in document.part.rels.values() if each.reltype in _MARGINS)
    blocks += dict.fromkeys(block for margin in margins for block in _blocks(margin, {}))
    return Document("\n\n".join(blocks) + "\n")


def _blocks(parent: Any, levels: dict[str, int]) -> Iterator[str]:
    for element in parent:
        if element.tag == _TABLE:
            yield "\n".join(table_row(map(_text, _nearest(row, _CELL))) for row in _nearest(element, _ROW))
        elif element.tag != _PARAGRAPH:
            yield from _blocks(element, levels)
        elif text := _text(element).strip():
            level = levels.get(element.style, 0)
            is_listed = element.pPr is not None and element.pPr.numPr is not None
            yield f"{'#' * level} {text}" if level else f"- {text}" if is_listed else text


def _nearest(parent: Any, tag: str) -> Iterator[Any]:
    """Rows and cells may be wrapped in content controls."""
    for element in parent:
        yield from [element] if element.tag == tag else _nearest(element, tag)


def _text(element: Any) -> str:
    if element.tag == _TEXT:
        return element.text or ""
    inner = "".join(_text(child) for child in element if child.tag not in _UNSEEN)
    return inner + "\n" if element.tag == _PARAGRAPH else _SIGNS.get(element.tag, inner)
