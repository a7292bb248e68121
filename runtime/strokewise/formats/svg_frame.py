"""What surrounds an SVG's shapes: its root, and a clip, or a blur's filter, which also clips."""

import contextlib
import string
import zlib
from typing import NamedTuple

from strokewise.formats.sheets import Sheet
from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_SIDE
from strokewise.support.numbers import terse
from strokewise.support.pixels import Size

Blur = float | str
"""A Gaussian's standard deviation: in the drawing's pixels, or as "2%" of its long side."""

# A blur mixes in the emptiness around the picture. This keeps the colours and restores the alpha.
_OPAQUE_AGAIN = '<feColorMatrix values="1 0 0 0 0 0 1 0 0 0 0 0 1 0 0 0 0 0 0 1"/>'
PEN = ' fill="none" stroke-linecap="round" stroke-linejoin="round"'
MULTIPLY = ' style="mix-blend-mode:multiply"'


class Frame(NamedTuple):
    definition: str
    attribute: str


def blur_pixels(blur: Blur, size: Size) -> float:
    with contextlib.suppress(ValueError):
        if isinstance(blur, str) and blur.endswith("%"):
            return checks.real(float(blur[:-1]), 0, 100) / 100 * max(size)
        return checks.real(blur, 0, MAX_SIDE)
    raise OptionError(
        f"blur must be from 0 to {MAX_SIDE:,} pixels, or a percentage such as '2%', not {blur!r}"
    )


def clip(width: str, height: str) -> Frame:
    """A viewport clips nothing on a page, or in a box of another shape."""
    shape = f'<path d="M0 0H{width}V{height}H0"/>'
    name = _name(shape)
    return Frame(f'<clipPath id="{name}">{shape}</clipPath>', f' clip-path="url(#{name})"')


def blurred(width: str, height: str, spread: float, opaque: bool) -> Frame:
    """Filters work in linear light by default, where 8 bits leave bands in the darks."""
    rest = (
        f'filterUnits="userSpaceOnUse" x="0" y="0" width="{width}" height="{height}" '
        f'color-interpolation-filters="sRGB"><feGaussianBlur stdDeviation="{spread:.3g}"/>'
        f"{_OPAQUE_AGAIN * opaque}</filter>"
    )
    name = _name(rest)
    return Frame(f'<filter id="{name}" {rest}', f' filter="url(#{name})"')


def opening(width: str, height: str, view: tuple[str, str], attributes: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {view[0]} {view[1]}"{attributes}>'
    )


def sheet_opening(sheet: Sheet, attributes: str) -> str:
    width, height = terse(sheet.width), terse(sheet.height)
    return opening(f"{width}mm", f"{height}mm", (width, height), attributes)


def _name(content: str) -> str:
    """Short, and the same only for the same content, since SVGs in one page share their ids."""
    number, letters = zlib.crc32(content.encode()), string.ascii_letters
    return "".join(letters[number // len(letters) ** place % len(letters)] for place in range(4))
