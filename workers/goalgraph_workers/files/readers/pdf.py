"""PDF, page by page. PDFium gives the characters with their places, and pypdf what was filled in or remarked."""

import io
import math
import re
import unicodedata
from collections.abc import Iterator
from ctypes import c_double
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from pypdf import PdfReader

from goalgraph_workers.files.readers.document import ENCRYPTED, SYMBOLS, Mark, Unreadable, check_box, comment, not_read
from goalgraph_workers.files.readers.layout import Run, lay_out
from goalgraph_workers.files.readers.reading import Reading

Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""

_PRESENTATION_FORM = re.compile("[\ufb00-\ufdcf\ufe70-\ufefc]")
_UNMAPPED = re.compile("[\0-\b\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LINE_END_HYPHENS = (2, 0xFFFE)
_PAGE_PIXELS = 2_000
_STAMP_CHARS = 200
_MIN_PICTURE_SHARE = 0.1
_MIN_DRAWING_PATHS = 20


def read(path: str, content: bytes, reading: Reading) -> str:
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(path, ENCRYPTED) from None
        raise
    with pdf:
        has_annotations = any(raw.FPDFPage_GetAnnotCount(page) for page in pdf)
        annotated = PdfReader(io.BytesIO(content)).pages if has_annotations else None
        texts = []
        for at, page in enumerate(pdf):
            annotations = [each.get_object() for each in annotated[at].annotations or []] if annotated else []
            texts.append(f"[page {at + 1}]\n{_page(page, list(filter(None, annotations)), reading)}".strip())
            page.close()
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            texts.append(not_read("an XFA form; print it to PDF from Adobe Reader"))
        for each in map(pdf.get_attachment, range(pdf.count_attachments())):
            texts.append(reading.packed(each.get_name(), lambda each=each: bytes(each.get_data())))  # type: ignore[misc]
    return "\n\n".join(texts)


def _page(page: Any, annotations: list[Any], reading: Reading) -> str:
    paths = [each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1)]
    strokes = [box for box in paths if box[3] - box[1] < 2.5 and box[2] - box[0] > 3]
    for each in annotations:
        if each.get("/Subtype") == "/StrikeOut":
            points = each.get("/QuadPoints", [])
            for quad in (points[at : at + 8] for at in range(0, len(points), 8)):
                strokes.append((min(quad[::2]), middle := sum(quad[1::2]) / 4, max(quad[::2]), middle))
    text = lay_out(_runs(page.get_textpage(), strokes), filter(None, map(_field, annotations)))
    # PDFium gives a character beyond the first 65,536 as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _PRESENTATION_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = re.sub(r"\xad\n(?=[a-zß-ÿа-я])([^\s|]+) ?", r"\1\n", text).replace("\xad", "-").replace("\n\n", "\n")
    remarks = [
        comment(str(each["/Contents"]), each.get("/T"))
        for each in annotations
        if each.get("/Contents") and each.get("/Subtype") not in ("/Link", "/Popup", "/Widget")
    ]
    draw = lambda: page.render(_PAGE_PIXELS / max(page.get_size())).to_pil()  # noqa: E731
    if len(_UNMAPPED.findall(text)) > len(text) / 4:
        return "\n".join([reading.picture("a page whose font does not say what its letters are", draw), *remarks])
    share = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))) / math.prod(page.get_size())
    if (share > 0.5 and len(text) < _STAMP_CHARS) or (not text and (share or len(paths) > _MIN_DRAWING_PATHS)):
        remarks.append(reading.picture("a page that is an image", draw))
    elif share <= 0.9:  # Otherwise it is a background, or a scan that carries its text.
        images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
        large = [each for each in images if _area(each) > _MIN_PICTURE_SHARE * math.prod(page.get_size())]
        remarks += [reading.picture("an image", each.get_bitmap(render=True).to_pil) for each in large]
    return "\n".join(filter(None, [_UNMAPPED.sub("\ufffd", text), *remarks]))


def _area(image: Any) -> float:
    matrix = image.get_matrix()
    while image := image.container:
        matrix = matrix.multiply(image.get_matrix())
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _runs(textpage: Any, strokes: list[Box]) -> Iterator[Run]:
    run, gap, crossing, place = None, "", [], (0.0, 0.0)
    for char in _characters(textpage):
        if char.text.isspace():
            gap = gap if char.text in "\r\n" and not char.size else " "
            continue
        if run is None or not run.is_level_with(char) or -run.overlap(char) > _reach(run, char):
            yield from [run] if run else []
            run, gap = Run("", char.left, char.right, char.base, char.size), ""
            crossing = [box for box in strokes if 0.15 < ((box[1] + box[3]) / 2 - run.base) / run.size < 0.5]
        if char.size < run.size * 0.9 and char.base > run.base + run.size * 0.15:
            char.text = Mark.RAISED.around(char.text)
        elif char.size > run.size:  # The run began with a footnote's number, or a small capital.
            run.base, run.size, gap = char.base, char.size, " " if run.base > char.base + char.size * 0.15 else gap
        if -run.overlap(char) > run.size * 0.2:
            gap = " "
        is_struck = any(box[0] < (char.left + char.right) / 2 < box[2] for box in crossing)
        if (char.left, char.right) == place and unicodedata.bidirectional(char.text[0]) == "AL":
            run.text, char.text = run.text[:-1], char.text + run.text[-1:]  # PDFium turns an Arabic ligature round.
        place = char.left, char.right
        run.text += Mark.STRUCK.around(gap + char.text) if is_struck else gap + char.text
        run.left, run.right, gap = min(run.left, char.left), max(run.right, char.right), ""
    yield from [run] if run else []


def _reach(run: Run, char: Run) -> float:
    """The widest gap within a run. In text that runs to the left, a number begins at its far end."""
    is_far_end = char.right < run.left and char.text.isascii() and not run.text[-1].isascii()
    return max(run.size, char.size) * (6 if is_far_end else 1)


def _characters(textpage: Any) -> Iterator[Run]:
    """Each turned so that its line runs from left to right. One that PDFium adds between words has no size."""
    x, y, box, matrix, handle = c_double(), c_double(), raw.FS_RECTF(), raw.FS_MATRIX(), textpage.raw
    for at in range(textpage.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, at)
        text = "\xad" if code in _LINE_END_HYPHENS else SYMBOLS.get(code) or chr(code)
        if text.isspace():
            yield Run(text, 0, 0, 0, 0)
            continue
        raw.FPDFText_GetCharOrigin(handle, at, x, y)
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        raw.FPDFText_GetMatrix(handle, at, matrix)
        size = abs(raw.FPDFText_GetFontSize(handle, at)) * math.hypot(matrix.c, matrix.d)
        if abs(matrix.a) >= abs(matrix.b):
            left, right, base = box.left, box.right, y.value
        elif matrix.b > 0:
            left, right, base = box.bottom, box.top, -x.value
        else:
            left, right, base = -box.top, -box.bottom, x.value - 100_000
        yield Run(text, left, right, base, max(size, box.top - box.bottom if size < 2 else 0, 0.1))


def _field(annotation: Any) -> Run | None:
    if annotation.get("/Subtype") != "/Widget" or "/Rect" not in annotation:
        return None
    kind, value = annotation.get_inherited("/FT"), annotation.get_inherited("/V")
    if kind == "/Btn" and (state := annotation.get("/AS", value)):
        value = check_box(state != "/Off")
    elif kind == "/Sig" or not value:
        return None
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    left, bottom, right, top = map(float, annotation["/Rect"])
    # The label may stand anywhere, so the field's own goes with the value.
    label = annotation.get_inherited("/TU") or annotation.get_inherited("/T")
    return Run(f"{text} [{label}]" if label else text, left, right, (bottom + top) / 2 - 4, 12)
