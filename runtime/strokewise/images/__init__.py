"""Reads any accepted input as the pixels that a viewer would show."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from strokewise.errors import ImageError, StrokewiseError, reason
from strokewise.files import FilePath, check_file_size, read_bytes
from strokewise.images.color import Color as Color
from strokewise.images.color import Pixels as Pixels
from strokewise.images.color import array_pixels, image_pixels
from strokewise.images.formats import check_array_shape, check_size, open_image
from strokewise.kernels import kernels
from strokewise.limits import MAX_IMAGE_BYTES, MAX_INPUT_PIXELS

Size = tuple[int, int]
ImageSource = FilePath | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]
WorkSize = Callable[[Size], Size]

WHITE = (255, 255, 255)
# A JPEG is decoded with at least this many pixels a side for each work pixel.
DRAFT_MARGIN = 4
# A resized copy may differ in shape by this many of its pixels, from rounding.
ASPECT_SLACK = 1.5


@dataclass(frozen=True)
class Target:
    """An image that is ready to fit."""

    pixels: Pixels
    """[height, width, 3 to 5] at the work size: RGB, the alpha that premultiplies it, a weight."""
    size: Size
    """Of the input, as a viewer shows it."""
    transparent: bool = False

    @property
    def work_size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def area(self) -> int:
        return int(self.pixels.shape[0] * self.pixels.shape[1])

    @property
    def weighted(self) -> bool:
        return bool(self.pixels.shape[2] == 5)

    def resized(self, size: Size) -> "Target":
        if size == self.work_size:
            return self
        on_host = isinstance(self.pixels, np.ndarray)
        shrink: Any = kernels.shrink if on_host else type(self.pixels).shrink  # type: ignore[attr-defined]
        return Target(shrink(self.pixels, *size), self.size, self.transparent)

    def halved(self) -> "Target":
        width, height = self.work_size
        return self.resized(((width + 1) // 2, (height + 1) // 2))


def scaled(size: Size, scale: float) -> Size:
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))


def require_same_shape(name: str, size: Size, image: Size) -> None:
    if abs(image[0] * size[1] - image[1] * size[0]) > ASPECT_SLACK * max(*size, *image):
        raise ImageError(
            f"the {name} is {size[0]} by {size[1]}, and the image, {image[0]} by {image[1]}, "
            "has another shape"
        )


def is_on_gpu(source: Any) -> bool:
    return hasattr(source, "__dlpack_device__") and source.__dlpack_device__()[0] == 2


@contextlib.contextmanager
def reading(source: Any) -> Iterator[None]:
    """Turns any failure into an ImageError that names the source."""
    try:
        yield
    except (StrokewiseError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the image"
        raise ImageError(f"cannot read {name}: {reason(error)}") from error


def read_target(
    source: ImageSource,
    work_size: WorkSize = lambda size: size,
    matte: Color | None = WHITE,
    most_pixels: int = MAX_INPUT_PIXELS,
) -> Target:
    """Reads `source` at the size that `work_size` gives. With no matte, it keeps transparency."""
    with reading(source):
        if hasattr(source, "__dlpack__"):
            array = _checked_array(source, most_pixels)
            pixels, size = array_pixels(array, matte), (array.shape[1], array.shape[0])
        elif isinstance(source, Image.Image):
            check_size(source.size, most_pixels)
            image = ImageOps.exif_transpose(source)
            pixels, size = image_pixels(image, matte), image.size
        else:
            with _open(source) as stream, open_image(stream, most_pixels) as image:
                pixels, size = _decode(image, work_size, matte)
    return Target(pixels, size, pixels.shape[2] == 4).resized(work_size(size))


def deep_grey(source: ImageSource) -> NDArray[Any] | None:
    """The values of a grey image of more than 8 bits, as they are stored."""
    with reading(source), contextlib.ExitStack() as stack:
        if not isinstance(source, Image.Image):
            source = open_image(stack.enter_context(_open(source)), MAX_INPUT_PIXELS)
        return np.asarray(ImageOps.exif_transpose(source)) if source.mode[0] in "IF" else None


def snapshot(source: ImageSource, most_pixels: int = MAX_INPUT_PIXELS) -> tuple[ImageSource, int]:
    """A copy that outlives the caller's reuse or closing of `source`, and its size in bytes."""
    with reading(source):
        if hasattr(source, "__dlpack__"):
            array = _checked_array(source, most_pixels)
            return array.copy(), array.nbytes
        if isinstance(source, Image.Image):
            check_size(source.size, most_pixels)
            return ImageOps.exif_transpose(source), 4 * source.width * source.height
        if hasattr(source, "read"):
            source = read_bytes(source, MAX_IMAGE_BYTES)  # type: ignore[arg-type]
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), len(source)
    return source, 0


def _checked_array(source: Any, most_pixels: int) -> NDArray[Any]:
    if is_on_gpu(source):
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


def _decode(image: Image.Image, work_size: WorkSize, matte: Color | None) -> tuple[Pixels, Size]:
    stored = image.size
    drafted = image.draft(None, tuple(DRAFT_MARGIN * side for side in work_size(stored)))  # type: ignore[arg-type]
    reduced = image.size != stored
    sideways = reduced and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    if drafted and drafted[1][2:] != image.size:  # Its last pixels overhang the picture.
        image = image.resize(image.size, Image.Resampling.BICUBIC, drafted[1])
    ImageOps.exif_transpose(image, in_place=True)
    upright = stored[::-1] if sideways else stored
    return image_pixels(image, matte), upright if reduced else image.size
