"""Rasters, their sizes and their colours."""

import math

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Size = tuple[int, int]  # A width and a height.
Color = tuple[int, int, int]
WHITE = (255, 255, 255)


def scaled(size: Size, scale: float) -> Size:
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))


def within(size: Size, pixels: float) -> Size:
    """Reduced to about that many pixels, if it has more."""
    return scaled(size, min(math.sqrt(pixels / math.prod(size)), 1))
