"""A drawing as the bytes of each file format."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

from strokewise.backends.render import checked_size, picture
from strokewise.commands.display_list import DisplayList
from strokewise.custom.names import FACET, is_shipped
from strokewise.formats.animation import to_animation
from strokewise.formats.geometrize import require_geometrize_bases, to_geometrize
from strokewise.formats.inspector import to_html
from strokewise.formats.json_format import to_json
from strokewise.formats.packed import PACKED, Unpacked
from strokewise.formats.raster import RASTER_FORMATS, to_raster
from strokewise.formats.svg import as_data_uri, require_over, to_svg
from strokewise.formats.svg_frame import Blur, blur_pixels
from strokewise.formats.table import to_table
from strokewise.images.reading import ImageSource
from strokewise.support.errors import OptionError
from strokewise.support.files import FilePath
from strokewise.support.pages import Page


class Extras(NamedTuple):
    """What some formats take besides the drawing."""

    scale: float | None = None
    blur: Blur = 0
    image: ImageSource | None = None
    include_original: bool = False
    title: str = "Drawing"
    outlines: bool = False
    page: Page | None = None


def _svg(drawing: DisplayList, extras: Extras) -> str:
    return to_svg(drawing, extras.blur, extras.outlines, extras.page)


GEOMETRIZE = "geometrize.json"
_TEXT_FORMATS: dict[str, Callable[[DisplayList, Extras], str]] = {
    "svg": _svg,
    "json": lambda drawing, _: to_json(drawing),
    "html": lambda d, extras: to_html(d, extras.image, extras.include_original, extras.title),
    "txt": lambda drawing, extras: to_table(drawing, extras.image),
    "uri": lambda drawing, extras: as_data_uri(_svg(drawing, extras)),
    GEOMETRIZE: lambda drawing, extras: to_geometrize(drawing, extras.scale),
}
FORMATS = (*_TEXT_FORMATS, "pdf", *RASTER_FORMATS, "gif", PACKED)
SVG_FORMATS = ("svg", "uri")
NOT_PACKABLE = "only an image can be packed: use strokewise.pack, or fit with -o a.packed"


def format_of(path: FilePath, formats: Collection[str] = FORMATS) -> str:
    suffix = os.path.splitext(path)[1][1:].lower()
    if os.fspath(path).lower().endswith(f".{GEOMETRIZE}") and GEOMETRIZE in formats:
        return GEOMETRIZE
    if suffix not in formats:
        suffixes = " or ".join(f".{name}" for name in formats)
        raise OptionError(f"cannot save {os.fspath(path)!r}: its name must end in {suffixes}")
    return suffix


def encode(drawing: DisplayList, file_format: str, extras: Extras) -> bytes:
    if file_format in _TEXT_FORMATS:
        return _TEXT_FORMATS[file_format](drawing, extras).encode()
    if file_format == "pdf":
        from strokewise.formats.pdf import to_pdf  # Late, since most programs never need pydyf.

        return to_pdf(drawing, extras.page)
    if file_format == PACKED:
        if not isinstance(drawing, Unpacked):
            raise OptionError(NOT_PACKABLE)
        return drawing.data
    if file_format == "gif":
        return to_animation(drawing, file_format, extras.scale)
    return to_raster(picture(drawing, 1 if extras.scale is None else extras.scale), file_format)


def check_extras(extras: Extras, formats: Collection[str], blend: str) -> None:
    """That they suit the formats and the fit, before any work is done."""
    has_svg = any(name in formats for name in SVG_FORMATS)
    if has_svg:
        require_over(blend)
    for name, title in ("pdf", "PDF"), (GEOMETRIZE, "Geometrize"):
        if name in formats:
            require_over(blend, title)
    check_page(extras.page, formats)
    if blur_pixels(extras.blur, (1, 1)) and not has_svg:
        raise OptionError("blur is for SVG, and no output is one")
    if extras.outlines and not has_svg and "pdf" not in formats:
        raise OptionError("outlines is for SVG, and no output is one")
    if extras.include_original and "html" not in formats:
        raise OptionError("the original can be included only in the inspector, an .html output")
    if extras.scale is not None:
        checked_size((1, 1), extras.scale)


def check_bases(formats: Collection[str], given: Iterable[Any]) -> None:
    """Of the bases that a fit is given. What a user's bundle draws is not known yet."""
    if GEOMETRIZE in formats:
        names = (name for name in given if isinstance(name, str) and is_shipped(name))
        require_geometrize_bases(name for name in names if name != FACET)


def check_page(page: Page | None, formats: Collection[str]) -> None:
    if page and not any(name in formats for name in (*SVG_FORMATS, "pdf")):
        raise OptionError("page is for PDF and SVG, and no output is one")


def longest_output(extras: Extras, formats: Collection[str]) -> Callable[[DisplayList], bytes]:
    """What `max_bytes` must hold for: a data URI is longer than its SVG."""
    return partial(encode, file_format="uri" if "uri" in formats else "svg", extras=extras)
