"""Checks that the settings of outputs suit the formats and the fit, before any work is done."""

from collections.abc import Collection, Mapping
from typing import Any

from strokewise.errors import OptionError
from strokewise.export import SVG_FORMATS, Extras
from strokewise.export.svg import BLUR_BYTES, checked_blur, require_svg_blend
from strokewise.render import checked_size


def check_extras(extras: Extras, formats: Collection[str], blend: str) -> None:
    has_svg = any(name in formats for name in SVG_FORMATS)
    if has_svg:
        require_svg_blend(blend)
    if checked_blur(extras.blur) and not has_svg:
        raise OptionError("blur is for SVG, and no output is one")
    if extras.include_original and "html" not in formats:
        raise OptionError("the original can be included only in the inspector, an .html output")
    if extras.scale is not None:
        checked_size((1, 1), extras.scale)


def leaving_room(options: Mapping[str, Any], extras: Extras) -> dict[str, Any]:
    """A fit's options, with what the blur takes left out of `max_bytes`."""
    if extras.blur and isinstance(options.get("max_bytes"), int):
        return {**options, "max_bytes": max(options["max_bytes"] - BLUR_BYTES, 1)}
    return dict(options)
