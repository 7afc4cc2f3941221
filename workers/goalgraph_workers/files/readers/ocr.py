"""The text in a picture, by RapidOCR. Its models come in its package, so nothing is fetched or sent."""

import os
from functools import cache
from importlib.util import find_spec
from math import dist
from typing import TYPE_CHECKING, Any

from goalgraph_workers.files.readers.layout import Run, lay_out
from goalgraph_workers.files.readers.process import allow_longer

if TYPE_CHECKING:
    from PIL.Image import Image

_SECONDS_A_PICTURE = 60
_SURE = 0.8


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def recognise(image: "Image") -> str:
    allow_longer(_SECONDS_A_PICTURE)
    found = _engine()(upright(image))
    if not found.txts:
        return ""
    # A scan is seldom straight, and its rows would not line up. The longest line shows the slope.
    (x1, y1), (x2, y2), *_ = max(found.boxes, key=lambda box: box[1][0] - box[0][0])
    slope = (y2 - y1) / max(x2 - x1, 1)
    runs = []
    for corners, text, score in zip(found.boxes.tolist(), found.txts, found.scores, strict=True):
        top_left, (right, _), _, (left, bottom) = corners
        shown = text if score >= _SURE else "[illegible]"
        runs.append(Run(shown, left, right, base=left * slope - bottom, size=dist(top_left, (left, bottom))))
    return lay_out(runs)


def upright(image: "Image") -> "Image":
    """Return the image as a viewer shows it: turned as the camera was held, on white."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.text_score": 0.0, "EngineConfig.onnxruntime.intra_op_num_threads": 2})
