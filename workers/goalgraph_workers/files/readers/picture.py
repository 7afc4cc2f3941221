"""Image files."""

import io

from PIL import Image, ImageSequence

from goalgraph_workers.files.readers.reading import Reading


def read(path: str, content: bytes, reading: Reading) -> str:
    image = Image.open(io.BytesIO(content))
    if image.format != "TIFF":
        return reading.picture("an image", lambda: image)
    pages = enumerate(ImageSequence.Iterator(image), 1)  # A fax or a scanner puts many pages into one file.
    return "\n\n".join(f"[page {number}]\n{reading.picture('an image', page.copy)}" for number, page in pages)
