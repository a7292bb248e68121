"""Reads many images of one size at once, from an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.images.color import array_bytes, composited
from strokewise.images.reading import WorkSize, reading
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.pixels import Color

Group = tuple[NDArray[np.intp], Target]
"""The images of a stack that are alike in transparency, with their places in it."""


class ListedStack:
    """Arrays of one shape and type. They are stacked only a few at a time."""

    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._arrays, self.shape = arrays, (len(arrays), *arrays[0].shape)

    @staticmethod
    def suits(images: Any) -> bool:
        if not isinstance(images, list | tuple) or set(map(type, images)) != {np.ndarray}:
            return False
        return len({(each.shape, each.dtype) for each in images}) == 1

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.array(self._arrays[rows])


def host_array(source: Any, channels_first: bool, _is_stack: bool) -> NDArray[Any]:
    """With its channels last. Nothing is copied."""
    array = source if isinstance(source, np.ndarray) else np.from_dlpack(source)
    return np.moveaxis(array, -3, -1) if channels_first else array


def read_stack(stack: NDArray[Any], work_size: WorkSize, matte: Color | None) -> list[Group]:
    """From [N, height, width], or [N, height, width, 1, 3 or 4]."""
    with reading(None):
        pixels = array_bytes(stack if stack.ndim == 4 else stack[..., None])
    count, height, width, channels = pixels.shape
    groups = [(np.arange(count), pixels)]
    if channels == 4:
        shows = kernels.has_transparency(pixels[..., 3])
        groups = [((~shows).nonzero()[0], np.ascontiguousarray(pixels[~shows, ..., :3]))]
        if shows.any():
            tall = Image.fromarray(pixels[shows].reshape(-1, width, 4))
            shown = np.asarray(composited(tall.convert("RGB"), tall.getchannel("A"), matte))
            groups.append((shows.nonzero()[0], shown.reshape(-1, height, *shown.shape[1:])))
    size = work_size((width, height))
    return [
        (rows, Target(each, (width, height), each.shape[-1] == 4).for_fitting(size))
        for rows, each in groups
        if len(rows)
    ]
