"""Replays a drawing onto pixels, and measures it against an image."""

import math
from typing import Any, cast

import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image

from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.images.reading import ImageSource, read_original
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_NUMBER, MAX_RENDER_PIXELS, MAX_SIDE
from strokewise.support.pixels import Color, Pixels, Size, scaled
from strokewise.support.threads import Pool, shared_pool

# Fewer are drawn in less time than a thread takes to start. More would hold up Ctrl-C.
FEWEST_PIXELS_A_PART, MOST_PIXELS_A_PART = 250_000, 16_000_000
STACK_PIXELS_A_PART = 1_000_000
PILLOW = int(PIL.__version__.partition(".")[0])


def checked_size(size: Size, scale: float) -> Size:
    scale = checks.named(OptionError, "scale", checks.real, scale, 1 / MAX_NUMBER, MAX_NUMBER)
    width, height = scaled(size, scale)
    if max(width, height) > MAX_SIDE or width * height > MAX_RENDER_PIXELS:
        raise OptionError(
            f"cannot render {width} by {height} pixels; the limits are {MAX_RENDER_PIXELS:,} in "
            f"all and {MAX_SIDE:,} a side"
        )
    return width, height


def checked_stack_size(sizes: NDArray[Any], size: Any) -> Size:
    """The one size at which drawings of those sizes are rendered together."""
    if size is None:
        if (sizes != sizes[:1]).any():
            raise OptionError("the drawings differ in size, so give one: render((width, height))")
        size = sizes[0] if len(sizes) else 1
    if np.shape(size) not in ((), (2,)):
        raise OptionError(f"size must be a (width, height) or one side, not {size!r}")
    sides = np.broadcast_to(size, 2).tolist()
    width, height = (checks.named(OptionError, "size", checks.whole, n, 1, MAX_SIDE) for n in sides)
    return checked_size((width, height), 1)


def render_stack(drawings: DisplayLists, size: Size, channels: int, pool: Pool) -> Pixels:
    out = np.empty((len(drawings), size[1], size[0], channels), np.uint8)
    step = max(1, STACK_PIXELS_A_PART // math.prod(size))

    def draw(first: int) -> None:
        rows = slice(first, first + step)
        kernels.render_stack(drawings.take(rows).native, out[rows])

    list(pool.map(draw, range(0, len(drawings), step)))
    return out


def render(drawing: DisplayList, size: Size, pool: Pool | None = None) -> Pixels:
    """RGBA, [height, width, 4]."""
    (width, height), pool = size, pool or shared_pool()
    out = np.empty((height, width, 4), np.uint8)
    threads = min(pool.threads, 1 + width * height // FEWEST_PIXELS_A_PART)
    parts = threads * (1 + width * height // (threads * MOST_PIXELS_A_PART))
    scene = drawing.native
    list(pool.map(lambda part: kernels.render(scene, out, part, parts), range(parts)))
    return out


def error(
    drawing: DisplayList, target: Target, pool: Pool | None = None, weighted: bool = False
) -> float:
    picture = render(drawing, target.work_size, pool)
    return math.sqrt(kernels.squared_error(picture, target.pixels, weighted) / (3 * target.area))


def running_errors(drawing: DisplayList, target: Target) -> NDArray[np.float64]:
    """The RMSE after none of the commands, after the first, and so on, before rounding to bytes."""
    return np.sqrt(kernels.running_errors(drawing.native, target.pixels) / (3 * target.area))


def contributions(drawing: DisplayList, image: ImageSource) -> NDArray[np.float64]:
    return -np.diff(running_errors(drawing, original(drawing, image)))


def original(drawing: DisplayList, image: ImageSource, longest: int = 0) -> Target:
    """The image that the drawing is compared with, at most `longest` pixels long."""
    return read_original(image, drawing.size, cast(Color | None, drawing.background), longest)


def picture(drawing: DisplayList, scale: float = 1, pool: Pool | None = None) -> Image.Image:
    return picture_of_size(drawing, checked_size(drawing.size, scale), pool)


def picture_of_size(drawing: DisplayList, size: Size, pool: Pool | None = None) -> Image.Image:
    pixels = render(drawing, size, pool)
    if drawing.background is None:
        return Image.fromarray(pixels)
    padded = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1)
    # Arrow gives RGB without a copy, which would double the time. Before 13, Pillow crashes on it.
    return Image.fromarrow(padded, "RGB", size) if PILLOW >= 13 else padded.convert("RGB")
