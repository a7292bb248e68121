"""A drawing as the bytes of each file format."""

import os
from typing import TYPE_CHECKING

from strokewise.errors import OptionError
from strokewise.export.json_format import to_json
from strokewise.export.raster import RASTER_FORMATS, to_raster
from strokewise.export.svg import require_svg_blend, to_svg
from strokewise.files import FilePath

if TYPE_CHECKING:
    from strokewise.drawing import Drawing

__all__ = ["FORMATS", "encode", "format_of", "require_svg_blend", "to_json", "to_svg"]

_TEXT_FORMATS = {"svg": to_svg, "json": to_json}
FORMATS = (*_TEXT_FORMATS, *RASTER_FORMATS)


def format_of(path: FilePath) -> str:
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix not in FORMATS:
        suffixes = " ".join(f".{name}" for name in FORMATS)
        raise OptionError(
            f"cannot save {os.fspath(path)!r}: its name must end in one of {suffixes}"
        )
    return suffix


def encode(drawing: "Drawing", file_format: str, scale: float = 1) -> bytes:
    if file_format in _TEXT_FORMATS:
        return _TEXT_FORMATS[file_format](drawing).encode()
    return to_raster(drawing.render(scale), file_format)
