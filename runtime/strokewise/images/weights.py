"""A grey image that says where error matters."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from strokewise.images.reading import (
    Pixels,
    Size,
    Target,
    deep_grey,
    read_target,
    require_same_shape,
    snapshot,
)
from strokewise.support.errors import OptionError


class Weights:
    """Only their ratios count, so an array may be on any scale."""

    def __init__(self, source: Any) -> None:
        source = snapshot(source)[0]
        if not isinstance(source, np.ndarray) and (values := deep_grey(source)) is not None:
            source = values
        if isinstance(source, np.ndarray) and source.ndim == 2:
            if source.dtype.kind not in "biuf" or not (np.isfinite(source) & (source >= 0)).all():
                raise OptionError("weights must be finite numbers, none of them negative")
            self.image = Image.fromarray((source / (source.max(initial=0) or 1)).astype(np.float32))
        else:
            self.image = Image.fromarray(read_target(source, matte=(0, 0, 0)).pixels).convert("F")
        if self.image.getbbox() is None:
            raise OptionError("weights are all zero, so no error would matter")
        self._last: Pixels = np.zeros((0, 0), np.uint8)  # Images of a set often share one size.

    def plane(self, size: Size) -> Pixels:
        plane = self._last
        if plane.shape != size[::-1]:
            values = np.asarray(self.image.resize(size, Image.Resampling.BOX))
            levels = np.rint(values * (255 / values.max()))
            self._last = plane = np.maximum(levels, values > 0).astype(np.uint8)
        return plane

    def apply(self, target: Target) -> Target:
        require_same_shape("image of weights", self.image.size, target.size)
        plane, given = self.plane(target.work_size), target.pixels
        if not isinstance(given, np.ndarray):
            return replace(target, pixels=given.with_weights(plane))
        pixels = np.full((*plane.shape, 5), 255, np.uint8)
        pixels[..., : given.shape[2]], pixels[..., 4] = given, plane
        return replace(target, pixels=pixels)
