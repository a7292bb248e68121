"""Replays a drawing onto pixels, and measures it against an image."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.images.reading import Pixels, Size, Target, scaled
from strokewise.kernels import kernels
from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_NUMBER, MAX_RENDER_PIXELS, MAX_SIDE
from strokewise.support.threads import Pool, shared_pool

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


def render(drawing: "Drawing", size: Size, pool: Pool | None = None) -> Pixels:
    """RGBA, [height, width, 4]."""
    (width, height), pool = size, pool or shared_pool()
    out = np.empty((height, width, 4), np.uint8)
    threads = min(pool.threads, 1 + width * height // FEWEST_PIXELS_A_PART)
    parts = threads * (1 + width * height // (threads * MOST_PIXELS_A_PART))
    scene = native(drawing)
    list(pool.map(lambda part: kernels.render(*scene, out, part, parts), range(parts)))
    return out


def native(drawing: "Drawing") -> tuple[Any, Sequence[float] | None, bool, float, float]:
    """A drawing as the kernels take it."""
    adds = drawing.blend == "add"
    return drawing.table.native, drawing.background, adds, drawing.width, drawing.height


def error(
    drawing: "Drawing", target: Target, pool: Pool | None = None, weighted: bool = False
) -> float:
    picture = render(drawing, target.work_size, pool)
    return math.sqrt(kernels.squared_error(picture, target.pixels, weighted) / (3 * target.area))


def running_errors(drawing: "Drawing", target: Target) -> NDArray[np.float64]:
    """The RMSE after none of the commands, after the first, and so on, before rounding to bytes."""
    return np.sqrt(kernels.running_errors(*native(drawing), target.pixels) / (3 * target.area))


def picture(drawing: "Drawing", size: Size, pool: Pool | None = None) -> Image.Image:
    pixels = render(drawing, size, pool)
    if drawing.background is None:
        return Image.fromarray(pixels)
    import nanoarrow  # Late, since a fit does not need it.

    # Arrow is the one way to hand Pillow RGB pixels without a copy, which would double the time.
    return Image.fromarrow(nanoarrow.c_array(pixels.view(np.uint32).ravel()), "RGB", size)
