"""Replays a drawing onto pixels, and measures it against an image."""

import math
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from strokewise.errors import OptionError
from strokewise.images import WHITE, Color, Pixels, Size
from strokewise.kernels import kernels
from strokewise.limits import MAX_RENDER_PIXELS, MAX_SIDE
from strokewise.threads import available_cores, map_in_order

if TYPE_CHECKING:
    from strokewise.drawing import Drawing

# Fewer are drawn in less time than a thread takes to start.
PIXELS_PER_THREAD = 250_000


def render(
    drawing: "Drawing", size: Size, matte: Color | None = None, threads: int | None = None
) -> Pixels:
    """RGBA. `matte` stands in for the background of a drawing that has none."""
    width, height = size
    if max(size) > MAX_SIDE or width * height > MAX_RENDER_PIXELS:
        raise OptionError(
            f"cannot render {width} by {height} pixels; the limits are {MAX_RENDER_PIXELS:,} in "
            f"all and {MAX_SIDE:,} a side"
        )
    background = drawing.background or matte
    out = np.empty((height, width, 4), np.uint8)
    parts = min(threads or available_cores(), 1 + width * height // PIXELS_PER_THREAD)
    canvas = background, kernels.Blend.__members__[drawing.blend], drawing.width, drawing.height

    def draw(part: int) -> None:
        kernels.render(drawing.table, *canvas, out, part, parts)

    list(map_in_order(draw, range(parts), parts))
    return out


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
