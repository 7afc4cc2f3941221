"""The reading of one file with all that is packed or pictured in it, which share its limits."""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from goalgraph_workers.files.readers.document import MAX_UNPACKED_BYTES, Unreadable, not_read, require_size
from goalgraph_workers.files.readers.ocr import is_installed, recognise, upright

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_DEPTH = 4
_MAX_PACKED_FILES = 2_000
_MAX_OCR_PICTURES = 100
_MIN_PICTURE_PIXELS = 100_000
_MODEL_PICTURE_SIZE = (1_568, 1_568)


class Reading:
    def __init__(self, read: Callable[[str, bytes, "Reading"], str], wanted: Iterable[int] = ()) -> None:
        self._read = read
        self.wanted = dict.fromkeys(wanted, b"")
        """If there are any, the reading is only for these pictures, which it puts here by their numbers."""
        self.room_bytes = MAX_UNPACKED_BYTES
        self._within: list[str] = []
        self._files = 0
        self._pictures = 0

    def packed(self, name: str, unpack: Callable[[], bytes]) -> str:
        """Read an attachment or a member of an archive. One that cannot be read leaves the others readable."""
        self._within.append(" ".join(name.split()))
        self._files += 1
        label = "/".join(self._within)
        try:
            if len(self._within) > _MAX_DEPTH or self._files > _MAX_PACKED_FILES:
                raise Unreadable(name, f"only {_MAX_PACKED_FILES:,} files, {_MAX_DEPTH} deep, are unpacked")
            content = unpack()
            require_size(name, len(content))
            text = self._read(name, content, self)
        except Unreadable as error:
            text = not_read(f"{label}: {error.reason}")
        finally:
            self._within.pop()
        return f"[file {label}]\n{text.strip()}"

    def picture(self, what: str, draw: Callable[[], "Image"]) -> str:
        self._pictures += 1
        name = f"picture {self._pictures}"
        if self.wanted:
            if self._pictures in self.wanted:
                self.wanted[self._pictures] = _for_a_model(draw())
            return ""
        if not is_installed():
            return not_read(f"{name}, {what}; it needs OCR (goalgraph[ocr]), or read_file by a model that takes images")
        if self._pictures > _MAX_OCR_PICTURES:
            return not_read(f"{name}, {what}; OCR reads {_MAX_OCR_PICTURES} pictures of a file, so split it")
        text = recognise(draw())
        if not text:
            return not_read(f"{name}, {what}; OCR found no text in it")
        return f"[{name}, read by OCR]\n{text}\n[end of picture]"

    def embedded(self, content: bytes) -> str:
        """Read a picture within a document. Nothing is said of one as small as a logo."""
        from PIL import Image

        with suppress(OSError, Image.DecompressionBombError):
            image = Image.open(io.BytesIO(content))
            if image.width * image.height < _MIN_PICTURE_PIXELS:
                return ""
            return self.picture("an image", lambda: image)
        return not_read("a drawing or an object in a format that has no reader")


def _for_a_model(image: "Image") -> bytes:
    """Every provider takes JPEG, and none looks at a larger picture than this."""
    image = upright(image)
    image.thumbnail(_MODEL_PICTURE_SIZE)
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=85)
    return saved.getvalue()
