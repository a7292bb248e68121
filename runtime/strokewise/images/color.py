"""Any kind of pixel as sRGB bytes: RGB, or premultiplied RGBA where some are not opaque."""

import functools
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
Color = tuple[int, int, int]


def image_pixels(image: Image.Image, matte: Color | None) -> Pixels:
    """Transparent parts show `matte`, if there is one."""
    info = image.info
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip these at 255.
        values = np.asarray(image)
        if image.mode == "I":
            if values.min() < 0 or values.max() > 0xFFFF:
                raise ValueError("its values do not fit in 16 bits")
            values = values.astype(np.uint16)
        image = Image.fromarray(to_bytes(values))
        if "transparency" in info:
            image.putalpha(Image.fromarray(values != info["transparency"]))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
    image = to_srgb(image, info.get("icc_profile"))
    if alpha is None or alpha.getextrema()[0] == 255:
        return np.asarray(image)
    flat = Image.composite(image, Image.new("RGB", image.size, matte or 0), alpha)
    if matte is None:
        flat.putalpha(alpha)
    return np.asarray(flat)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    mode = "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
    if profile and (transform := _transform(profile, mode)):
        image = transform.apply(image.convert(mode))
        image.info.pop("icc_profile", None)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=16)  # Making one takes longer than a fit, and cameras repeat theirs.
def _transform(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        # With no cache of its own, threads can share it.
        return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (ImageCms.PyCMSError, OSError):
        return None  # Viewers also ignore a profile that is damaged or is for other channels.


def array_pixels(array: NDArray[Any], matte: Color | None) -> Pixels:
    pixels = to_bytes(np.atleast_3d(array))
    if pixels.shape[2] == 4:
        return image_pixels(Image.fromarray(pixels), matte)
    return np.ascontiguousarray(pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2))


def to_bytes(values: NDArray[Any]) -> Pixels:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.itemsize == 2:
        return ((values.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if values.dtype.kind != "f":
        raise ValueError(f"pixels must be uint8, uint16 or floats from 0 to 1, not {values.dtype}")
    low, high = values.min(), values.max()
    if np.isnan(low):
        raise ValueError("the pixels include NaN")
    if low < -0.5 / 255 or high >= 255.5 / 255:
        raise ValueError(f"float pixels must run from 0 to 1, not from {low:g} to {high:g}")
    return (values.astype(np.float32) * 255 + 0.5).astype(np.uint8)
