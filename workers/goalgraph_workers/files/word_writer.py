"""Markdown as a Word document, with headings, lists, tables, links and numbered notes."""

import io
import re
from typing import Any
from urllib.parse import unquote

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from goalgraph_workers.files.tables.writer import without_times, xml_safe

_NOTE = re.compile(r"\[\^(\w+)\]")
_LOOKS = {"strong": "bold", "em": "italic", "s": "strike"}
_CODE_FONT = "Courier New"
_LIST_STYLES = {
    "bullet_list": ("List Bullet", "List Bullet 2", "List Bullet 3"),
    "ordered_list": ("List Number", "List Number 2", "List Number 3"),
}
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def word_bytes(markdown: str) -> bytes:
    document = docx.Document()
    document.core_properties.author = ""
    document.core_properties.comments = ""
    # Each note is a paragraph, also where it follows the last with no empty line.
    markdown = re.sub(r"(?m)^(\[\^\w+\]):", r"\n\1", xml_safe(markdown))
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    _write(document, SyntaxTreeNode(parser.parse(markdown)))
    saved = io.BytesIO()
    document.save(saved)
    return without_times(saved)


def _write(document: Any, parent: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
    for node in parent.children:
        if node.type == "heading":
            _inline(document.add_heading(level=int(node.tag[1])), node)
        elif node.type == "paragraph":
            _inline(document.add_paragraph(style=style), node)
        elif node.type in ("fence", "code_block"):
            document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = _CODE_FONT
        elif node.type in _LIST_STYLES:
            _list(document, node, depth)
        elif node.type == "table":
            _table(document, [row for part in node.children for row in part.children])
        else:
            _write(document, node, "Quote", depth)


def _list(document: Any, node: SyntaxTreeNode, depth: int) -> None:
    style = _LIST_STYLES[node.type][min(depth, 2)]
    # Lists of one style would count on from each other, so each gets a numbering of its own.
    numberings = document.part.numbering_part.element
    usual = numberings.num_having_numId(document.styles[style].element.pPr.numPr.numId.val)
    own = numberings.add_num(usual.abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(int(node.attrs.get("start", 1)))
    for item in node.children:
        paragraph = document.add_paragraph(style=style)
        numbering = paragraph._p.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_ilvl().val = 0
        numbering.get_or_add_numId().val = own.numId
        if item.children and item.children[0].type == "paragraph":
            _inline(paragraph, item.children.pop(0))
        _write(document, item, "List Continue", depth + 1)


def _table(document: Any, rows: list[SyntaxTreeNode]) -> None:
    table = document.add_table(len(rows), len(rows[0].children), "Light List Accent 1")
    table._tbl.tblPr.find(qn("w:tblLook")).set(qn("w:firstColumn"), "0")
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    for row, source in zip(table.rows, rows, strict=True):
        for cell, node in zip(row.cells, source.children, strict=True):
            cell.paragraphs[0].alignment = _ALIGNMENTS.get(str(node.attrs.get("style")))
            _inline(cell.paragraphs[0], node)
    document.add_paragraph()


def _inline(paragraph: Any, parent: SyntaxTreeNode, *looks: str, link: Any = None) -> None:
    for node in parent.children:
        target = str(node.attrs.get("href", ""))
        if re.match("https?://|mailto:", target):
            _inline(paragraph, node, *looks, "underline", link=_add_hyperlink(paragraph, target))
        elif node.type in _LOOKS:
            _inline(paragraph, node, *looks, _LOOKS[node.type], link=link)
        elif node.children:
            _inline(paragraph, node, *looks, link=link)
            if node.type == "link":  # A cited file is not beside the document, so it is named.
                paragraph.add_run(f" ({unquote(target)})")
        elif node.type == "code_inline":
            _add_run(paragraph, node.content, looks, link).font.name = _CODE_FONT
        elif node.type.endswith("break"):
            _add_run(paragraph, "\n", looks, link)
        else:
            for at, piece in enumerate(_NOTE.split(node.content)):
                if at % 2:  # Every second piece is the label of a note.
                    _add_run(paragraph, f"[{piece}]", (*looks, "superscript"), link)
                else:
                    _add_run(paragraph, piece, looks, link)


def _add_hyperlink(paragraph: Any, target: str) -> Any:
    reference = paragraph.part.relate_to(target, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    link = OxmlElement("w:hyperlink", {qn("r:id"): reference})
    paragraph._p.append(link)
    return link


def _add_run(paragraph: Any, text: str, looks: tuple[str, ...], link: Any) -> Any:
    run = paragraph.add_run(text)
    for look in looks:
        setattr(run.font, look, True)
    if link is not None:
        link.append(run._r)
    return run
