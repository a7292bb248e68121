"""Checks that the settings of outputs suit the formats and the fit, before any work is done."""

from collections.abc import Callable, Collection
from functools import partial

from strokewise.backends.render import checked_size
from strokewise.commands.display_list import DisplayList
from strokewise.formats.encoding import SVG_FORMATS, Extras, encode
from strokewise.formats.svg import require_svg_blend
from strokewise.formats.svg_frame import blur_pixels
from strokewise.support.errors import OptionError


def check_extras(extras: Extras, formats: Collection[str], blend: str) -> None:
    has_svg = any(name in formats for name in SVG_FORMATS)
    if has_svg:
        require_svg_blend(blend)
    if blur_pixels(extras.blur, (1, 1)) and not has_svg:
        raise OptionError("blur is for SVG, and no output is one")
    if extras.include_original and "html" not in formats:
        raise OptionError("the original can be included only in the inspector, an .html output")
    if extras.scale is not None:
        checked_size((1, 1), extras.scale)


def longest_output(extras: Extras, formats: Collection[str]) -> Callable[[DisplayList], bytes]:
    """What `max_bytes` must hold for: a data URI is longer than its SVG."""
    return partial(encode, file_format="uri" if "uri" in formats else "svg", extras=extras)
