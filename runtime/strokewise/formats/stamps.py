"""A stamp's mask as outlines: nested contours of its levels, whose opacities add up to it."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.backends.tracing import Goal, traced
from strokewise.bases.variants import Variant
from strokewise.commands.table import Geometry
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.limits import MAX_TRACED_PATHS
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import scaled
from strokewise.support.threads import Pool

# It takes the fewest levels that come within this RMS error of the mask, out of 255.
LEVEL_COUNTS, CLOSE_ENOUGH = (1, 2, 4, 8, 12, 16), 3
# A contour is found at this many times the mask's size, and antialiased from that.
SUBPIXELS = 4
LONGEST_SIDE = 256  # A larger mask is shrunk, which bounds the time and the size of its outlines.


@functools.lru_cache(maxsize=1024)
def traced_stamp(variant: Variant) -> list[tuple[float, Geometry]]:
    """Each layer's opacity, and its shapes, in the mask's pixels from its corner."""
    mask = Image.fromarray(variant.mask)
    small = mask.resize(
        scaled(mask.size, min(LONGEST_SIDE / max(mask.size), 1)), Image.Resampling.BOX
    )
    fine = np.asarray(small.resize(scaled(small.size, SUBPIXELS), Image.Resampling.BILINEAR))
    layers, below = [], 0.0
    for level, inside in _layers(np.asarray(small), fine):
        layers.append(((level - below) / (255 - below), _outlines(inside, mask.size)))
        below = level
    return layers


def _layers(
    mask: NDArray[np.uint8], fine: NDArray[np.uint8]
) -> list[tuple[float, NDArray[np.uint8]]]:
    """From the outermost: each one's level, and its antialiased coverage."""
    for count in LEVEL_COUNTS if mask.any() else ():
        step = float(mask.max()) / count
        insides = [
            np.asarray(Image.fromarray(fine > step * (n + 0.5)).convert("L").reduce(SUBPIXELS))
            for n in range(count)
        ]
        error = np.sum(insides, axis=0) * (step / 255) - mask
        if np.sqrt((error**2).mean()) <= CLOSE_ENOUGH or count == LEVEL_COUNTS[-1]:
            return [(step * (n + 1), inside) for n, inside in enumerate(insides)]
    return []


def _outlines(inside: NDArray[np.uint8], size: tuple[int, int]) -> Geometry:
    target = Target(np.dstack([np.zeros((*inside.shape, 3), np.uint8), inside]), size, True)
    goal = Goal(1, MAX_TRACED_PATHS, has_ground=False, is_stencil=True)
    return traced(kernels.Tracer(target.pixels, goal), target, Pool(1), Monitor()).geometry
