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
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def word_bytes(markdown: str) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    # Each note is a paragraph, also where it follows the last with no empty line.
    markdown = re.sub(r"(?m)^(\[\^\w+\]):", r"\n\1", xml_safe(markdown))
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    _write(document, SyntaxTreeNode(parser.parse(markdown)))
    document.save(saved := io.BytesIO())
    return without_times(saved)


def _write(document: Any, parent: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
    for node in parent.children:
        if node.type == "heading":
            _inline(document.add_heading(level=int(node.tag[1])), node)
        elif node.type == "paragraph":
            _inline(document.add_paragraph(style=style), node)
        elif node.type in ("fence", "code_block"):
            document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = "Courier New"
        elif node.type in ("bullet_list", "ordered_list"):
            _list(document, node, depth)
        elif node.type == "table":
            _table(document, [row for part in node.children for row in part.children])
        else:
            _write(document, node, "Quote", depth)


def _list(document: Any, node: SyntaxTreeNode, depth: int) -> None:
    style = ("List Number" if node.type == "ordered_list" else "List Bullet") + ("", " 2", " 3")[min(depth, 2)]
    # Lists of one style would count on from each other, so each gets a numbering of its own.
    numberings = document.part.numbering_part.element
    usual = numberings.num_having_numId(document.styles[style].element.pPr.numPr.numId.val)
    own = numberings.add_num(usual.abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(int(node.attrs.get("start", 1)))
    for item in node.children:
        paragraph = document.add_paragraph(style=style)
        numbering = paragraph._p.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = 0, own.numId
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
        if node.type == "link" and re.match("https?://|mailto:", target := str(node.attrs["href"])):
            reference = paragraph.part.relate_to(target, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
            paragraph._p.append(holder := OxmlElement("w:hyperlink", {qn("r:id"): reference}))
            _inline(paragraph, node, *looks, "underline", link=holder)
        elif node.children:
            _inline(paragraph, node, *looks, *filter(None, [_LOOKS.get(node.type)]), link=link)
            if node.type == "link":  # A cited file is not beside the document, so it is named.
                paragraph.add_run(f" ({unquote(str(node.attrs['href']))})")
        else:
            text = "\n" if node.type.endswith("break") else node.content
            for at, piece in enumerate([text] if node.type == "code_inline" else _NOTE.split(text)):
                run = paragraph.add_run(f"[{piece}]" if at % 2 else piece)
                for look in (*looks, *["superscript"] * (at % 2)):
                    setattr(run.font, look, True)
                if node.type == "code_inline":
                    run.font.name = "Courier New"
                if link is not None:
                    link.append(run._r)
