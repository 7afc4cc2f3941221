"""What anydoc would drop or run together is first written into the file as text.

That is raised and hidden text, comments, form fields, headers, footers and the numbers of slides.
"""

import re
from collections.abc import Iterable

from lxml import etree

from goalgraph_workers.files.readers.document import SYMBOLS, Mark, check_box, comment
from goalgraph_workers.files.readers.package import Element, Package, value, words

_OFF = ("0", "false", "off")
_FONTS = {
    "Symbol": {0xF02D: "-", 0xF06D: "µ", 0xF0A3: "≤", 0xF0B0: "°", 0xF0B1: "±", 0xF0B3: "≥", 0xF0B4: "x", 0xF0B7: "•"},
    "Wingdings 2": {0xF0A3: "☐", 0xF052: "☒", 0xF053: "☒", 0xF054: "☒"},
}


def spelled_out(path: str, content: bytes, kind: str) -> bytes:
    if kind == "rtf":
        return _rich_text(content)
    edit = {"docx": _word, "pptx": _slides, "odt": _open_document, "odp": _open_document, "epub": _book}.get(kind)
    if edit is None:
        return content
    edit(package := Package(path, content))
    return package.save()


def _word(package: Package) -> None:
    main = package.main
    body = package.tree(main).find("{*}body")
    for margin in _distinct(each for tag in ("hdr", "ftr") for each in package.find(main, tag, "header", "footer")):
        etree.strip_elements(margin, "{*}blip", "{*}imagedata")  # Their references would mean other pictures here.
        body.extend(list(margin))
    styles = {value(each, "styleId"): each for each in package.find(main, "style", "styles")}
    comments = {value(each, "id"): each for each in package.find(main, "comment", "comments")}
    for root in (body, *map(package.tree, package.related(main, "footnotes", "endnotes").values())):
        for run in list(root.iter("{*}r")):
            _word_run(run, styles)
            if (remark := comments.get(value(run.find("{*}commentReference"), "id"))) is not None:
                paragraph = next(run.iterancestors("{*}p"), body)
                _add(paragraph, "r", "t").text = " " + comment(words(remark), value(remark, "author"))


def _word_run(run: Element, styles: dict[str, Element]) -> None:
    looks = {
        etree.QName(each).localname: value(each)
        for owner in (styles.get(value(run.find("{*}rPr/{*}rStyle"))), run)
        for each in ([] if owner is None else owner.iterfind("{*}rPr/*"))
    }
    for text in run.iterfind("{*}t"):
        if looks.get("vertAlign") == "superscript":
            text.text = Mark.RAISED.around(text.text or "")
        if looks.get("vanish", "0") not in _OFF:
            text.text = Mark.HIDDEN.around(text.text or "")
    shown = None
    if (box := run.find("{*}fldChar/{*}ffData/{*}checkBox")) is not None:
        states = box.findall("{*}checked") or box.findall("{*}default")
        shown = check_box(any(value(each) not in _OFF for each in states))
    elif entries := run.findall("{*}fldChar/{*}ffData/{*}ddList/{*}listEntry"):
        shown = value(entries[int(value(run.find(".//{*}result"), default="0"))])
    elif (symbol := run.find("{*}sym")) is not None:
        code = int(value(symbol, "char", "0"), 16) | 0xF000
        shown = _FONTS.get(value(symbol, "font"), SYMBOLS).get(code, "\N{REPLACEMENT CHARACTER}")
        etree.strip_elements(run, "{*}sym")
    if shown:
        (text := _add(run.getparent(), "r", "t")).text = shown
        run.addprevious(text.getparent())


def _slides(package: Package) -> None:
    parts = package.related(package.main, "slide")
    for number, listed in enumerate(package.tree(package.main).iter("{*}sldId"), 1):
        name = next(parts[each] for each in listed.values() if each in parts)
        slide = package.tree(name)
        for run in slide.iter("{*}r"):
            if not re.match("-|0|$", value(run.find("{*}rPr"), "baseline")):
                run.find("{*}t").text = Mark.RAISED.around(run.findtext("{*}t"))
        shapes, drawing = slide.find(".//{*}spTree"), slide.nsmap.get("a")
        remarks = [comment(words(each)) for each in package.find(name, "cm", "comments")]
        for at, text in [
            (0, _slide_label(number, slide.get("show") in _OFF)),
            *((len(shapes) + 1, each) for each in remarks),
        ]:
            holder = _add(shapes, "sp", "txBody")
            _add(etree.SubElement(holder, f"{{{drawing}}}p"), "r", "t").text = text
            shapes.insert(at, holder.getparent())


def _open_document(package: Package) -> None:
    content = package.tree("content.xml")
    roots = [content, *([package.tree("styles.xml")] if "styles.xml" in package.parts else [])]
    looks = {value(each.getparent(), "name"): each for root in roots[::-1] for each in root.iterfind(".//{*}style/*")}
    paragraph = f"{{{content.nsmap['text']}}}p"
    for remark in list(content.iter("{*}annotation")):
        owner = next(remark.iterancestors("{*}p", "{*}h"), remark.getparent())
        text = " " + comment(words(remark), remark.findtext("{*}creator"))
        etree.SubElement(owner, paragraph.removesuffix("p") + "span").text = text
    etree.strip_elements(content, "{*}annotation", with_tail=False)
    for body in content.iterfind("{*}body/{*}text"):
        body.extend(_distinct(roots[-1].xpath("//*[local-name() = 'master-page']/*/*")))
    for span in content.iter("{*}span"):
        look = looks.get(value(span, "style-name"))
        if re.match("super|[1-9]", value(look, "text-position")):
            span.text = Mark.RAISED.around(span.text or "")
        if value(look, "display") == "none":
            span.text = Mark.HIDDEN.around(span.text or "")
    for number, page in enumerate(content.iterfind("{*}body/{*}presentation/{*}page"), 1):
        box = _add(page, "frame", "text-box")
        is_hidden = value(looks.get(value(page, "style-name")), "visibility") == "hidden"
        etree.SubElement(box, paragraph).text = _slide_label(number, is_hidden)
        page.insert(0, box.getparent())


def _book(package: Package) -> None:
    start, end = (sign.encode() for sign in Mark.RAISED.around(" ").split())
    for name, part in package.parts.items():
        if name.endswith(("html", ".htm")):
            package.parts[name] = re.sub(rb"(?s)<sup\b[^>]*(?<!/)>.*?</sup>", start + rb"\g<0>" + end, part)


def _rich_text(content: bytes) -> bytes:
    """A control word holds until its group ends or the look is set back."""
    for word, mark in ((rb"super", Mark.RAISED), (rb"v", Mark.HIDDEN)):
        start, end = (rb"{\\uc1\\u%d?}" % (ord(sign) - 65_536) for sign in mark.around(" ").split())
        reach = rb"(?<!\\)(\\%b(?![a-z0-9]) ?)((?:[^{}\\]|\\(?!%b0|nosupersub|plain|par\b).)*)" % (word, word)
        content = re.sub(reach, rb"\1" + start + rb"\2" + end, content, flags=re.DOTALL)
    content = re.sub(rb"(?<!\\)\\deleted(?![a-z])", rb"\\strike", content)
    content = re.sub(rb"{\\\*\\annotation(?![a-z]) ?", rb"{\\footnote Comment: ", content)
    return re.sub(rb"{\\(header|footer)[lrf]?(?![a-z])", b"{", content)


def _slide_label(number: int, is_hidden: bool) -> str:
    return f"[slide {number}{', hidden' * is_hidden}]"


def _distinct(elements: Iterable[Element]) -> list[Element]:
    return list({words(each): each for each in elements}.values())


def _add(parent: Element, *tags: str) -> Element:
    """A chain of new elements in the parent's namespace. Returns the innermost."""
    for tag in tags:
        parent = etree.SubElement(parent, f"{{{etree.QName(parent).namespace}}}{tag}")
    parent.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return parent
