"""PDF, page by page. PDFium gives the characters with their places, and pypdf what was filled in or remarked."""

import io
import math
import re
import unicodedata
from collections.abc import Iterator
from ctypes import c_double
from functools import partial
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from pypdf import PdfReader

from goalgraph_workers.files.readers.document import ENCRYPTED, SYMBOLS, Mark, Unreadable, check_box, comment, not_read
from goalgraph_workers.files.readers.layout import Run, lay_out
from goalgraph_workers.files.readers.reading import Reading

_PRESENTATION_FORM = re.compile("[\ufb00-\ufdcf\ufe70-\ufefc]")
_UNMAPPED = re.compile("[\0-\b\x0e-\x1f\ue000-\uf8ff\ufffd]")
_BROKEN_WORD = re.compile(r"\xad\n(?=[a-zß-ÿа-я])([^\s|]+) ?")
_LINE_END_HYPHENS = (2, 0xFFFE)
_PAGE_PIXELS = 2_000
_STAMP_CHARS = 200
_MIN_PICTURE_SHARE = 0.1
_MIN_DRAWING_PATHS = 20


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def read(path: str, content: bytes, reading: Reading) -> str:
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(path, ENCRYPTED) from None
        raise
    texts = []
    with pdf:
        annotated = None
        if any(raw.FPDFPage_GetAnnotCount(page) for page in pdf):
            annotated = PdfReader(io.BytesIO(content)).pages
        for at, page in enumerate(pdf):
            annotations = []
            if annotated:
                annotations = [each.get_object() for each in annotated[at].annotations or []]
            texts.append(f"[page {at + 1}]\n{_page(page, list(filter(None, annotations)), reading)}".strip())
            page.close()
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            texts.append(not_read("an XFA form; print it to PDF from Adobe Reader"))
        for attachment in map(pdf.get_attachment, range(pdf.count_attachments())):
            texts.append(reading.packed(attachment.get_name(), partial(_content_of, attachment)))
    return "\n\n".join(texts)


def _content_of(attachment: Any) -> bytes:
    return bytes(attachment.get_data())


def _page(page: Any, annotations: list[Any], reading: Reading) -> str:
    paths = [_Box(*each.get_bounds()) for each in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1)]
    strokes = [*filter(_is_level_stroke, paths), *_strike_outs(annotations)]
    text = _mended(lay_out(_runs(page.get_textpage(), strokes), filter(None, map(_field, annotations))))
    remarks = [
        comment(str(each["/Contents"]), each.get("/T"))
        for each in annotations
        if each.get("/Contents") and each.get("/Subtype") not in ("/Link", "/Popup", "/Widget")
    ]
    draw = partial(_draw, page)
    if len(_UNMAPPED.findall(text)) > len(text) / 4:
        return "\n".join([reading.picture("a page whose font does not say what its letters are", draw), *remarks])
    images = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    page_area = math.prod(page.get_size())
    image_share = sum(map(_area, images)) / page_area
    if _is_image(text, image_share, len(paths)):
        remarks.append(reading.picture("a page that is an image", draw))
    elif image_share <= 0.9:  # An image that covers more is a background, or a scan that carries its text.
        large = [each for each in images if _area(each) > _MIN_PICTURE_SHARE * page_area]
        remarks += [reading.picture("an image", each.get_bitmap(render=True).to_pil) for each in large]
    return "\n".join(filter(None, [_UNMAPPED.sub("\ufffd", text), *remarks]))


def _is_level_stroke(box: _Box) -> bool:
    return box.top - box.bottom < 2.5 and box.right - box.left > 3


def _strike_outs(annotations: list[Any]) -> Iterator[_Box]:
    """An annotation gives the four corners of each stretch of text that it strikes out."""
    for annotation in annotations:
        if annotation.get("/Subtype") == "/StrikeOut":
            points = annotation.get("/QuadPoints", [])
            for corners in (points[at : at + 8] for at in range(0, len(points), 8)):
                middle = sum(corners[1::2]) / 4
                yield _Box(min(corners[::2]), middle, max(corners[::2]), middle)


def _mended(text: str) -> str:
    # PDFium gives a character beyond the first 65,536 as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _PRESENTATION_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return _BROKEN_WORD.sub(r"\1\n", text).replace("\xad", "-").replace("\n\n", "\n")


def _is_image(text: str, image_share: float, paths: int) -> bool:
    """A scan may carry a stamp as text. A page with no text may also have its letters drawn as paths."""
    if text:
        return image_share > 0.5 and len(text) < _STAMP_CHARS
    return image_share > 0 or paths > _MIN_DRAWING_PATHS


def _draw(page: Any) -> Any:
    return page.render(_PAGE_PIXELS / max(page.get_size())).to_pil()


def _area(image: Any) -> float:
    matrix = image.get_matrix()
    while image := image.container:
        matrix = matrix.multiply(image.get_matrix())
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _runs(textpage: Any, strokes: list[_Box]) -> Iterator[Run]:
    run = None
    gap = ""
    crossing: list[_Box] = []
    last_place = (0.0, 0.0)
    for char in _characters(textpage):
        if char.text.isspace():
            if char.text not in "\r\n":  # PDFium guesses at line breaks, so places decide those.
                gap = " "
            continue
        if run is None or not _goes_on(run, char):
            if run is not None:
                yield run
            run = Run("", char.left, char.right, char.base, char.size)
            gap = ""
            crossing = [box for box in strokes if 0.15 < ((box.bottom + box.top) / 2 - run.base) / run.size < 0.5]
        if char.size < run.size * 0.9 and _is_above(char, run):
            char.text = Mark.RAISED.around(char.text)
        elif char.size > run.size:  # The run began with a footnote's number, or a small capital.
            if _is_above(run, char):
                gap = " "
            run.base = char.base
            run.size = char.size
        if -run.overlap(char) > run.size * 0.2:
            gap = " "
        if (char.left, char.right) == last_place and unicodedata.bidirectional(char.text[0]) == "AL":
            char.text += run.text[-1:]  # PDFium turns an Arabic ligature round.
            run.text = run.text[:-1]
        last_place = (char.left, char.right)
        if any(box.left < (char.left + char.right) / 2 < box.right for box in crossing):
            run.text += Mark.STRUCK.around(gap + char.text)
        else:
            run.text += gap + char.text
        run.left = min(run.left, char.left)
        run.right = max(run.right, char.right)
        gap = ""
    if run is not None:
        yield run


def _is_above(upper: Run, lower: Run) -> bool:
    return upper.base > lower.base + lower.size * 0.15


def _goes_on(run: Run, char: Run) -> bool:
    """In text that runs to the left, a number begins at its far end, so the gap before it may be wider."""
    widest_gap = max(run.size, char.size)
    if char.right < run.left and char.text.isascii() and not run.text[-1].isascii():
        widest_gap *= 6
    return run.is_level_with(char) and -run.overlap(char) <= widest_gap


def _characters(textpage: Any) -> Iterator[Run]:
    """Each character is turned so that its line runs from left to right. White space has no place or size."""
    x = c_double()
    y = c_double()
    box = raw.FS_RECTF()
    matrix = raw.FS_MATRIX()
    handle = textpage.raw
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
        if size < 2:  # No one sets text so small, so the font scales its letters itself.
            size = max(size, box.top - box.bottom, 0.1)
        if abs(matrix.a) >= abs(matrix.b):
            yield Run(text, box.left, box.right, y.value, size)
        elif matrix.b > 0:
            yield Run(text, box.bottom, box.top, -x.value, size)
        else:  # The offset keeps text that runs downwards off the lines of other text.
            yield Run(text, -box.top, -box.bottom, x.value - 100_000, size)


def _field(annotation: Any) -> Run | None:
    if annotation.get("/Subtype") != "/Widget" or "/Rect" not in annotation:
        return None
    kind = annotation.get_inherited("/FT")
    value = annotation.get_inherited("/V")
    state = annotation.get("/AS", value)
    if kind == "/Btn" and state:
        value = check_box(state != "/Off")
    elif kind == "/Sig" or not value:
        return None
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    # The printed label may stand anywhere, so the field's own goes with the value.
    if label := annotation.get_inherited("/TU") or annotation.get_inherited("/T"):
        text += f" [{label}]"
    left, bottom, right, top = map(float, annotation["/Rect"])
    return Run(text, left, right, base=(bottom + top) / 2 - 4, size=12)
