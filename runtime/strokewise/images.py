"""Reads any accepted input as the RGB pixels that a viewer would show."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from strokewise.errors import ImageError, StrokewiseError, reason
from strokewise.files import FilePath
from strokewise.kernels import kernels
from strokewise.limits import MAX_INPUT_PIXELS, MAX_SIDE

Pixels = NDArray[np.uint8]
Size = tuple[int, int]
Color = tuple[int, int, int]
ImageSource = FilePath | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]

# Only these are opened: Pillow would hand some others to outside programs.
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF")
WHITE = (255, 255, 255)
# A reduced JPEG can overhang by one of its pixels. This many to a work pixel makes that harmless.
DRAFT_MARGIN = 4


@dataclass(frozen=True)
class Target:
    """An image that is ready to fit."""

    pixels: Pixels  # [height, width, 3], at the work size
    size: Size  # Of the input, as a viewer shows it.

    @property
    def area(self) -> int:
        return self.pixels.size // 3


def scaled(size: Size, scale: float) -> Size:
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))


def read_target(
    source: ImageSource,
    work_size: Callable[[Size], Size] = lambda size: size,
    matte: Color = WHITE,
) -> Target:
    """Reads `source` at the size that `work_size` gives. Transparent parts show `matte`."""
    if isinstance(source, np.ndarray):
        pixels = _array_pixels(source, matte)
        size = pixels.shape[1], pixels.shape[0]
    else:
        pixels, size = _decode(source, work_size, matte)
    width, height = work_size(size)
    if pixels.shape[:2] != (height, width):
        pixels = kernels.shrink(pixels, width, height)
    return Target(pixels, size)


def snapshot(source: ImageSource) -> tuple[ImageSource, int]:
    """A copy that outlives the caller's reuse or closing of `source`, and its size in bytes."""
    if isinstance(source, np.ndarray):
        return source.copy(), source.nbytes
    try:
        if isinstance(source, Image.Image):
            _check_size(source.size)
            return ImageOps.exif_transpose(source), 4 * source.width * source.height
        if hasattr(source, "read"):
            source = source.read()
            if isinstance(source, str):
                raise ValueError("the file was opened as text")
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageError(f"cannot read the image: {reason(error)}") from error
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), len(source)
    return source, 0


def _decode(source: Any, work_size: Callable[[Size], Size], matte: Color) -> tuple[Pixels, Size]:
    is_path = isinstance(source, str | os.PathLike)
    name = repr(os.fspath(source)) if is_path else "the image"
    try:
        if isinstance(source, Image.Image):
            _check_size(source.size)
            image = ImageOps.exif_transpose(source)
            return _image_pixels(image, matte), image.size
        if hasattr(source, "read"):
            source, _ = snapshot(source)
        if not is_path and not isinstance(source, bytes | bytearray | memoryview):
            raise ImageError(
                "an image must be a path, bytes, a binary file, a PIL image or a NumPy array, "
                f"not {type(source).__name__}"
            )
        stream: Any = open(source, "rb") if is_path else io.BufferedReader(io.BytesIO(source))  # noqa: SIM115
        with stream:
            if not stream.peek(1):
                raise ValueError("it is empty")
            return _decode_file(stream, work_size, matte)
    except StrokewiseError:
        raise
    except UnidentifiedImageError as error:
        raise ImageError(
            f"cannot read {name}: it is damaged, or is none of {', '.join(FORMATS)}"
        ) from error
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        raise ImageError(f"cannot read {name}: {reason(error)}") from error


def _decode_file(
    stream: IO[bytes], work_size: Callable[[Size], Size], matte: Color
) -> tuple[Pixels, Size]:
    with Image.open(stream, formats=FORMATS) as image:
        _check_size(image.size)
        stored = image.size
        image.draft(None, tuple(DRAFT_MARGIN * side for side in work_size(stored)))  # type: ignore[arg-type]
        if image.size == stored:
            ImageOps.exif_transpose(image, in_place=True)
            return _image_pixels(image, matte), image.size
        sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        ImageOps.exif_transpose(image, in_place=True)
        return _image_pixels(image, matte), (stored[::-1] if sideways else stored)


def _check_size(size: Size) -> None:
    width, height = size
    if min(size) < 1:
        raise ImageError("the image has no pixels")
    if max(size) > MAX_SIDE or width * height > MAX_INPUT_PIXELS:
        raise ImageError(
            f"the image is {width} by {height} pixels; the limits are {MAX_INPUT_PIXELS:,} in all "
            f"and {MAX_SIDE:,} a side"
        )


def _image_pixels(image: Image.Image, matte: Color) -> Pixels:
    info = image.info
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip these at 255.
        values = np.asarray(image)
        if image.mode == "I":
            if values.min() < 0 or values.max() > 0xFFFF:
                raise ValueError("its values do not fit in 16 bits")
            values = values.astype(np.uint16)
        image = Image.fromarray(_to_bytes(values))
        if "transparency" in info:
            image.putalpha(Image.fromarray(values != info["transparency"]))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
    image = _to_srgb(image, info.get("icc_profile"))
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, matte), alpha)
    return np.asarray(image)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        from PIL import ImageCms

        mode = "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
            return transform.apply(image.convert(mode))
        except (ImageCms.PyCMSError, OSError):
            pass  # Viewers also ignore a profile that is damaged or is for other channels.
    return image if image.mode == "RGB" else image.convert("RGB")


def _array_pixels(array: NDArray[Any], matte: Color) -> Pixels:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4):
        raise ImageError(
            "an array must be (height, width) or (height, width, 1, 3 or 4), with the channels "
            f"last, not {array.shape}"
        )
    _check_size((array.shape[1], array.shape[0]))
    pixels = _to_bytes(array)
    if pixels.shape[2] == 4:
        return _image_pixels(Image.fromarray(pixels), matte)
    return np.ascontiguousarray(pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2))


def _to_bytes(values: NDArray[Any]) -> Pixels:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.itemsize == 2:
        return ((values.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if values.dtype.kind != "f":
        raise ImageError(f"pixels must be uint8, uint16 or floats from 0 to 1, not {values.dtype}")
    low, high = values.min(), values.max()
    if np.isnan(low):
        raise ImageError("the pixels include NaN")
    if low < -0.5 / 255 or high >= 255.5 / 255:
        raise ImageError(f"float pixels must run from 0 to 1, not from {low:g} to {high:g}")
    return (values.astype(np.float32) * 255 + 0.5).astype(np.uint8)
