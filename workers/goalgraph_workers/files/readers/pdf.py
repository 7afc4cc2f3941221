"""PDF, page by page."""

import io
import logging
import re
import unicodedata

from pypdf import PageObject, PdfReader

from goalgraph_workers.files.readers.document import Document, Unreadable

_LIGATURE = re.compile("[\ufb00-\ufb06]")

# Its warnings quote the file, and users' text stays out of the logs.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read(path: str, content: bytes) -> Document:
    pdf = PdfReader(io.BytesIO(content))
    # A file that is only locked against editing opens with the empty password.
    if pdf.is_encrypted and not pdf.decrypt(""):
        raise Unreadable(path, "it is encrypted; save a copy with no password")
    texts = [_text(page) for page in pdf.pages]
    if not any(texts):
        raise Unreadable(path, "it has no text layer, as with a scan; run OCR on it first")
    return Document.of(
        (f"page {number}", text or (f"[page {number} is an image with no text layer]" if len(page.images) else ""))
        for number, (page, text) in enumerate(zip(pdf.pages, texts, strict=True), 1)
    )


def _text(page: PageObject) -> str:
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), page.extract_text()).strip()
