"""What anydoc would drop or run together is first written into the file as text.

That is raised and hidden text, comments, form fields, headers, footers and the numbers of slides.
"""

import re
from collections.abc import Iterable

from lxml import etree

from goalgraph_workers.files.readers.document import SYMBOLS, Mark, check_box, comment, part_mark
from goalgraph_workers.files.readers.package import Element, Package, value, words

_CHART = re.compile(r"\w+/charts/chart[^/]*\.xml")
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
    package = Package(path, content)
    edit(package)
    for name in filter(_CHART.fullmatch, package.parts):  # anydoc reads a series only as categories and values.
        package.parts[name] = package.parts[name].replace(b":xVal>", b":cat>").replace(b":yVal>", b":val>")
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
            remark = comments.get(value(run.find("{*}commentReference"), "id"))
            if remark is not None:
                paragraph = next(run.iterancestors("{*}p"), body)
                _add(paragraph, "r", "t").text = " " + comment(words(remark), value(remark, "author"))


def _word_run(run: Element, styles: dict[str, Element]) -> None:
    style = styles.get(value(run.find("{*}rPr/{*}rStyle")))
    owners = [each for each in (style, run) if each is not None]
    looks = {etree.QName(each).localname: value(each) for owner in owners for each in owner.iterfind("{*}rPr/*")}
    for text in run.iterfind("{*}t"):
        if looks.get("vertAlign") == "superscript":
            text.text = Mark.RAISED.around(text.text or "")
        if looks.get("vanish", "0") not in _OFF:
            text.text = Mark.HIDDEN.around(text.text or "")
    if shown := _take_control_or_symbol(run):
        text = _add(run.getparent(), "r", "t")
        text.text = shown
        run.addprevious(text.getparent())


def _take_control_or_symbol(run: Element) -> str | None:
    """Return what a check box, a drop-down list or a symbol shows. A symbol is taken out of the run."""
    box = run.find("{*}fldChar/{*}ffData/{*}checkBox")
    if box is not None:
        states = box.findall("{*}checked") or box.findall("{*}default")
        return check_box(any(value(each) not in _OFF for each in states))
    if entries := run.findall("{*}fldChar/{*}ffData/{*}ddList/{*}listEntry"):
        return value(entries[int(value(run.find(".//{*}result"), default="0"))])
    symbol = run.find("{*}sym")
    if symbol is None:
        return None
    etree.strip_elements(run, "{*}sym")
    code = int(value(symbol, "char", "0"), 16) | 0xF000
    return _FONTS.get(value(symbol, "font"), SYMBOLS).get(code, "\N{REPLACEMENT CHARACTER}")


def _slides(package: Package) -> None:
    parts = package.related(package.main, "slide")
    for number, listed in enumerate(package.tree(package.main).iter("{*}sldId"), 1):
        name = next(parts[each] for each in listed.values() if each in parts)
        slide = package.tree(name)
        for run in slide.iter("{*}r"):
            if not re.match("-|0|$", value(run.find("{*}rPr"), "baseline")):
                run.find("{*}t").text = Mark.RAISED.around(run.findtext("{*}t"))
        label = _add_text_shape(slide, part_mark(f"slide {number}", slide.get("show") in _OFF))
        label.getparent().insert(0, label)
        for remark in package.find(name, "cm", "comments"):
            _add_text_shape(slide, comment(words(remark)))


def _add_text_shape(slide: Element, text: str) -> Element:
    body = _add(slide.find(".//{*}spTree"), "sp", "txBody")
    paragraph = etree.SubElement(body, f"{{{slide.nsmap.get('a')}}}p")
    _add(paragraph, "r", "t").text = text
    return body.getparent()


def _open_document(package: Package) -> None:
    content = package.tree("content.xml")
    styles = package.tree("styles.xml") if "styles.xml" in package.parts else content
    all_looks = [*styles.iterfind(".//{*}style/*"), *content.iterfind(".//{*}style/*")]
    looks = {value(each.getparent(), "name"): each for each in all_looks}
    namespace = content.nsmap["text"]
    for remark in list(content.iter("{*}annotation")):
        owner = next(remark.iterancestors("{*}p", "{*}h"), remark.getparent())
        text = " " + comment(words(remark), remark.findtext("{*}creator"))
        etree.SubElement(owner, f"{{{namespace}}}span").text = text
    etree.strip_elements(content, "{*}annotation", with_tail=False)
    for body in content.iterfind("{*}body/{*}text"):
        body.extend(_distinct(styles.xpath("//*[local-name() = 'master-page']/*/*")))
    for span in content.iter("{*}span"):
        look = looks.get(value(span, "style-name"))
        if re.match("super|[1-9]", value(look, "text-position")):
            span.text = Mark.RAISED.around(span.text or "")
        if value(look, "display") == "none":
            span.text = Mark.HIDDEN.around(span.text or "")
    for number, page in enumerate(content.iterfind("{*}body/{*}presentation/{*}page"), 1):
        box = _add(page, "frame", "text-box")
        is_hidden = value(looks.get(value(page, "style-name")), "visibility") == "hidden"
        etree.SubElement(box, f"{{{namespace}}}p").text = part_mark(f"slide {number}", is_hidden)
        page.insert(0, box.getparent())


def _book(package: Package) -> None:
    marked = Mark.RAISED.around(r"\g<0>").encode()
    for name, part in package.parts.items():
        if name.endswith(("html", ".htm")):
            package.parts[name] = re.sub(rb"(?s)<sup\b[^>]*(?<!/)>.*?</sup>", marked, part)


def _rich_text(content: bytes) -> bytes:
    """A control word holds until its group ends or the look is set back."""
    for word, mark in ((rb"super", Mark.RAISED), (rb"v", Mark.HIDDEN)):
        start, end = (rb"{\\uc1\\u%d?}" % (ord(sign) - 65_536) for sign in (mark.start, mark.end))
        reach = rb"(?<!\\)(\\%b(?![a-z0-9]) ?)((?:[^{}\\]|\\(?!%b0|nosupersub|plain|par\b).)*)" % (word, word)
        content = re.sub(reach, rb"\1" + start + rb"\2" + end, content, flags=re.DOTALL)
    content = re.sub(rb"(?<!\\)\\deleted(?![a-z])", rb"\\strike", content)
    content = re.sub(rb"{\\\*\\annotation(?![a-z]) ?", rb"{\\footnote Comment: ", content)
    return re.sub(rb"{\\(header|footer)[lrf]?(?![a-z])", b"{", content)


def _distinct(elements: Iterable[Element]) -> list[Element]:
    return list({words(each): each for each in elements}.values())


def _add(parent: Element, *tags: str) -> Element:
    """Add a chain of new elements in the parent's namespace, and return the innermost."""
    for tag in tags:
        parent = etree.SubElement(parent, f"{{{etree.QName(parent).namespace}}}{tag}")
    parent.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return parent
