"""Reads any accepted input as the pixels that a viewer would show."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from strokewise.images.color import array_pixels, image_pixels
from strokewise.images.formats import FORMATS, Decoded, check_array_shape, decode
from strokewise.images.quiet import quietly
from strokewise.images.stored import Stored, check_size
from strokewise.images.target import Target, measured_size, require_same_shape
from strokewise.support.errors import ImageError, StrokewiseError, reason
from strokewise.support.files import FilePath, check_file_size, read_bytes
from strokewise.support.limits import MAX_IMAGE_BYTES, MAX_INPUT_PIXELS
from strokewise.support.pixels import WHITE, Color, Size, scaled

ImageSource = FilePath | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]
WorkSize = Callable[[Size], Size]

# A JPEG is decoded with at least this many pixels a side for each work pixel.
DRAFT_MARGIN = 4


def gpu_of(source: Any) -> int | None:
    """The number of the CUDA device that holds it, if one does."""
    kind, number = source.__dlpack_device__() if hasattr(source, "__dlpack_device__") else (0, 0)
    return int(number) if kind == 2 else None


@contextlib.contextmanager
def reading(source: Any) -> Iterator[None]:
    """Turns any failure into an ImageError that names the source."""
    try:
        with quietly:
            yield
    except (StrokewiseError, MemoryError):
        raise
    except Exception as error:  # Decoders raise many types for a damaged file.
        name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the image"
        raise ImageError(f"cannot read {name}: {reason(error)}") from error


def read_target(
    source: ImageSource,
    work_size: WorkSize = lambda size: size,
    matte: Color | None = WHITE,
    most_pixels: int = MAX_INPUT_PIXELS,
) -> Target:
    """Reads `source` at the size that `work_size` gives. With no matte, it keeps transparency."""
    target = _read(source, lambda size: _with_margin(work_size(size)), matte, most_pixels)
    return target.resized(work_size(target.size))


def read_for_fitting(
    source: ImageSource, work_size: WorkSize, matte: Color | None, most_pixels: int
) -> Target:
    """The same, with the reference for errors."""

    def least(size: Size) -> Size:
        work, measured = work_size(size), measured_size(size)
        if measured == size:
            return size
        if work == measured:  # No margin is needed, since a JPEG can be decoded at just this size.
            work = 0, 0
        # Pillow rounds the other way when it picks a JPEG's scale.
        width, height = map(max, _with_margin(work), (measured[0] - 1, measured[1] - 1), (1, 1))
        return width, height

    target = _read(source, least, matte, most_pixels)
    return target.for_fitting(work_size(target.size))


def read_original(source: ImageSource, size: Size, matte: Color | None, longest: int = 0) -> Target:
    """The image that a drawing of that size is compared with, at most `longest` pixels long."""
    target = read_target(source, lambda s: scaled(s, min(1, longest / max(s)) or 1), matte)
    require_same_shape("drawing", size, target.size)
    return target


def _with_margin(size: Size) -> Size:
    return DRAFT_MARGIN * size[0], DRAFT_MARGIN * size[1]


def _read(source: ImageSource, least: WorkSize, matte: Color | None, most_pixels: int) -> Target:
    is_animated = False
    with reading(source):
        if hasattr(source, "__dlpack__"):
            array = _checked_array(source, most_pixels)
            pixels, size = array_pixels(array, matte), (array.shape[1], array.shape[0])
        else:
            image, size, is_animated = _upright(source, most_pixels, least)
            pixels = image_pixels(image, matte)
    return Target(pixels, size, pixels.shape[2] == 4, is_animated=is_animated)


def _upright(source: Any, most_pixels: int, least: WorkSize) -> Decoded:
    if isinstance(source, Image.Image):
        check_size(source.size, most_pixels)
        image = Stored.loaded(source).upright()
        return Decoded(image, image.size)
    try:
        with _open(source) as stream:
            return decode(stream, most_pixels, least)
    except UnidentifiedImageError:
        kinds = ", ".join(FORMATS)
        raise ValueError(
            f"it is damaged, or is none of {kinds}; `strokewise video` reads videos"
        ) from None


def deep_grey(source: ImageSource) -> NDArray[Any] | None:
    """The values of a grey image of more than 8 bits, as they are stored."""
    with reading(source):
        image = _upright(source, MAX_INPUT_PIXELS, lambda size: size).image
        return np.asarray(image) if image.mode[0] in "IF" else None


def snapshot(source: ImageSource, most_pixels: int = MAX_INPUT_PIXELS) -> tuple[ImageSource, int]:
    """A copy that outlives the caller's reuse or closing of `source`, and its size in bytes."""
    with reading(source):
        if hasattr(source, "__dlpack__"):
            array = _checked_array(source, most_pixels)
            return array.copy(), array.nbytes
        if isinstance(source, Image.Image):
            check_size(source.size, most_pixels)
            return Stored.loaded(source).upright(copy=True), 4 * source.width * source.height
        if hasattr(source, "read"):
            source = read_bytes(source, MAX_IMAGE_BYTES)  # type: ignore[arg-type]
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), len(source)
    return source, 0


def _checked_array(source: Any, most_pixels: int) -> NDArray[Any]:
    if gpu_of(source) is not None:
        raise ValueError("it is on a GPU, and this work runs on the CPU; move it to the host")
    array = source if isinstance(source, np.ndarray) else np.from_dlpack(source)
    check_array_shape(array.shape, most_pixels)
    return array


def _open(source: Any) -> IO[bytes]:
    if isinstance(source, str | os.PathLike):
        if os.path.isfile(source):
            check_file_size(os.path.getsize(source), MAX_IMAGE_BYTES)
            return open(source, "rb")
    elif isinstance(source, bytes | bytearray | memoryview):
        check_file_size(len(source), MAX_IMAGE_BYTES)
        return io.BytesIO(source)
    elif not hasattr(source, "read"):
        raise ImageError(
            "an image must be a path, bytes, a binary file, a PIL image or a NumPy array, "
            f"not {type(source).__name__}"
        )
    return io.BytesIO(read_bytes(source, MAX_IMAGE_BYTES))
