"""What a fit aims at."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from strokewise.kernels import kernels
from strokewise.support.errors import ImageError
from strokewise.support.pixels import Pixels, Size

# A larger input is halved before a drawing is measured against it, which bounds that time.
MOST_MEASURED_PIXELS = 2_500_000
# A resized copy may differ in shape by this many of its pixels, from rounding.
ASPECT_SLACK = 1.5


@dataclass(frozen=True)
class Target:
    """An image that is ready to fit, or a stack of them that are alike in all but their pixels."""

    pixels: Pixels
    """[height, width, 3 to 5] at the work size: RGB, the alpha that premultiplies it, a weight.

    A stack has one more axis before those.
    """
    size: Size
    """Of the input, as a viewer shows it."""
    transparent: bool = False
    finer: Pixels | None = None
    """What errors are measured against, where that is not `pixels`."""
    is_animated: bool = False
    """Whether it is only the first frame of its file."""

    @property
    def reference(self) -> Self:
        return self if self.finer is None else replace(self, pixels=self.finer, finer=None)

    @property
    def error_size(self) -> Size:
        shape = (self.pixels if self.finer is None else self.finer).shape
        return shape[-2], shape[-3]

    @property
    def work_size(self) -> Size:
        return self.pixels.shape[-2], self.pixels.shape[-3]

    @property
    def area(self) -> int:
        return int(self.pixels.shape[-3] * self.pixels.shape[-2])

    @property
    def weighted(self) -> bool:
        return bool(self.pixels.shape[-1] == 5)

    @property
    def count(self) -> int:
        return math.prod(self.pixels.shape[:-3])

    def take(self, rows: int | slice) -> Self:
        """One image of a stack, or a shorter stack."""
        finer = None if self.finer is None else self.finer[rows]
        return replace(self, pixels=self.pixels[rows], finer=finer)

    def resized(self, size: Size) -> Self:
        if size == self.work_size:
            return self
        return replace(self, pixels=self.shrunk_pixels(size), finer=None)

    def shrunk_pixels(self, size: Size) -> Pixels:
        return kernels.shrink(self.pixels, *size)

    def with_weights(self, plane: Pixels) -> Self:
        pixels = np.full((*self.pixels.shape[:-1], 5), 255, np.uint8)
        pixels[..., : self.pixels.shape[-1]], pixels[..., 4] = self.pixels, plane
        return replace(self, pixels=pixels)

    def for_fitting(self, size: Size) -> Self:
        """At that work size, keeping what its drawing's error is measured against."""
        measured = measured_size(self.size)
        if size[0] * size[1] >= measured[0] * measured[1]:
            return self.resized(size)
        return replace(self.resized(size), finer=self.resized(measured).pixels)

    def halved(self) -> Self:
        return self.resized(_halved(self.work_size))


def _halved(size: Size) -> Size:
    return (size[0] + 1) // 2, (size[1] + 1) // 2


def measured_size(size: Size) -> Size:
    while size[0] * size[1] > MOST_MEASURED_PIXELS:
        size = _halved(size)
    return size


def require_same_shape(name: str, size: Size, image: Size) -> None:
    if abs(image[0] * size[1] - image[1] * size[0]) > ASPECT_SLACK * max(*size, *image):
        raise ImageError(
            f"the {name} is {size[0]} by {size[1]}, and the image, {image[0]} by {image[1]}, "
            "has another shape"
        )
