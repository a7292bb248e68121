"""A grey image that says where error matters."""

import os
from typing import Any

import numpy as np
from PIL import Image

from strokewise.images.faces import Faces
from strokewise.images.reading import deep_grey, read_target, snapshot
from strokewise.images.target import Target, require_same_shape
from strokewise.support.errors import OptionError
from strokewise.support.pixels import Pixels, Size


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
        return target.with_weights(self.plane(target.work_size))


AnyWeights = Weights | Faces


def names_faces(source: Any) -> bool:
    """A file of that name wins."""
    return isinstance(source, str) and source == "faces" and not os.path.isfile(source)


def weights_from(source: Any) -> AnyWeights | None:
    return None if source is None else Faces() if names_faces(source) else Weights(source)
