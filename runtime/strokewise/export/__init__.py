"""A drawing as the bytes of each file format."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from strokewise.errors import OptionError
from strokewise.export.animation import ANIMATION_FORMATS, to_animation, to_stages
from strokewise.export.json_format import to_json
from strokewise.export.raster import RASTER_FORMATS, to_raster
from strokewise.export.svg import require_svg_blend, to_svg
from strokewise.files import FilePath

if TYPE_CHECKING:
    from strokewise.drawing import Drawing

__all__ = [
    "ANIMATION_FORMATS",
    "FORMATS",
    "RASTER_FORMATS",
    "encode",
    "format_of",
    "require_svg_blend",
    "to_animation",
    "to_json",
    "to_raster",
    "to_stages",
    "to_svg",
]

_TEXT_FORMATS = {"svg": to_svg, "json": to_json}
FORMATS = (*_TEXT_FORMATS, *RASTER_FORMATS, "gif")


def format_of(path: FilePath, formats: Collection[str] = FORMATS) -> str:
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix not in formats:
        suffixes = " or ".join(f".{name}" for name in formats)
        raise OptionError(f"cannot save {os.fspath(path)!r}: its name must end in {suffixes}")
    return suffix


def encode(drawing: "Drawing", file_format: str, scale: float | None = None) -> bytes:
    if file_format in _TEXT_FORMATS:
        return _TEXT_FORMATS[file_format](drawing).encode()
    if file_format == "gif":
        return to_animation(drawing, file_format, scale)
    return to_raster(drawing.render(1 if scale is None else scale), file_format)
