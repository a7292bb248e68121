"""Replays a drawing onto pixels, and measures it against an image."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from strokewise import checks
from strokewise.commands import CommandTable
from strokewise.errors import OptionError
from strokewise.images import WHITE, Color, Pixels, Size, scaled
from strokewise.kernels import kernels
from strokewise.limits import MAX_NUMBER, MAX_RENDER_PIXELS, MAX_SIDE
from strokewise.threads import available_cores, map_in_order

if TYPE_CHECKING:
    from strokewise.drawing import Drawing

# Fewer are drawn in less time than a thread takes to start. More would hold up Ctrl-C.
FEWEST_PIXELS_A_PART, MOST_PIXELS_A_PART = 250_000, 16_000_000


def checked_size(size: Size, scale: float) -> Size:
    scale = checks.named(OptionError, "scale", checks.real, scale, 1 / MAX_NUMBER, MAX_NUMBER)
    width, height = scaled(size, scale)
    if max(width, height) > MAX_SIDE or width * height > MAX_RENDER_PIXELS:
        raise OptionError(
            f"cannot render {width} by {height} pixels; the limits are {MAX_RENDER_PIXELS:,} in "
            f"all and {MAX_SIDE:,} a side"
        )
    return width, height


def render_table(
    table: CommandTable,
    background: Sequence[float] | None,
    blend: str,
    drawing_size: Size,
    size: Size,
    threads: int | None = None,
) -> Pixels:
    """RGBA, [height, width, 4]."""
    width, height = size
    out = np.empty((height, width, 4), np.uint8)
    threads = min(threads or available_cores(), 1 + width * height // FEWEST_PIXELS_A_PART)
    parts = threads * (1 + width * height // (threads * MOST_PIXELS_A_PART))
    canvas = background, kernels.Blend.__members__[blend], *drawing_size

    native = table.native

    def draw(part: int) -> None:
        kernels.render(native, *canvas, out, part, parts)

    list(map_in_order(draw, range(parts), threads))
    return out


def render(
    drawing: "Drawing", size: Size, matte: Color | None = None, threads: int | None = None
) -> Pixels:
    """`matte` stands in for the background of a drawing that has none."""
    canvas = drawing.background or matte, drawing.blend, (drawing.width, drawing.height)
    return render_table(drawing.table, *canvas, size, threads)


def error(drawing: "Drawing", target: Pixels, threads: int | None = None) -> float:
    height, width, _ = target.shape
    picture = render(drawing, (width, height), WHITE, threads)
    return math.sqrt(kernels.squared_error(picture, target) / target.size)


def picture(drawing: "Drawing", size: Size, threads: int | None = None) -> Image.Image:
    pixels = render(drawing, size, threads=threads)
    if drawing.background is None:
        return Image.fromarray(pixels)
    import nanoarrow  # Late, since a fit does not need it.

    # Arrow is the one way to hand Pillow RGB pixels without a copy, which would double the time.
    return Image.fromarrow(nanoarrow.c_array(pixels.view(np.uint32).ravel()), "RGB", size)
