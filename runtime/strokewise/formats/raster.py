"""PNG, JPEG and WebP."""

import io
from typing import Any, NamedTuple

from PIL import Image, PngImagePlugin

from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_SIDE
from strokewise.support.pixels import WHITE


class _Format(NamedTuple):
    name: str
    longest_side: int
    settings: dict[str, Any]


# Every raster output holds this, so that a batch can tell its outputs from its inputs.
MARK = b"Drawn by strokewise"
_PNG_MARK = PngImagePlugin.PngInfo()
_PNG_MARK.add_text("Software", MARK)
# Chroma subsampling would smear the sharp edges between flat colours.
_JPEG = _Format("JPEG", 65500, {"quality": 92, "subsampling": 0, "comment": MARK})
RASTER_FORMATS = {
    "png": _Format("PNG", MAX_SIDE, {"compress_level": 3, "pnginfo": _PNG_MARK}),
    "jpg": _JPEG,
    "jpeg": _JPEG,
    "webp": _Format("WEBP", 16383, {"lossless": True, "method": 1, "quality": 25, "xmp": MARK}),
}


def on_white(picture: Image.Image) -> Image.Image:
    if picture.mode == "RGB":
        return picture
    return Image.composite(picture, Image.new("RGB", picture.size, WHITE), picture)


def to_raster(picture: Image.Image, file_format: str) -> bytes:
    name, longest_side, settings = RASTER_FORMATS[file_format]
    if max(picture.size) > longest_side:
        raise OptionError(f"{name} holds at most {longest_side:,} pixels a side; use PNG")
    if name == "JPEG":
        picture = on_white(picture)
    data = io.BytesIO()
    picture.save(data, name, **settings)
    return data.getvalue()
