"""Any kind of pixel as sRGB bytes: RGB, or premultiplied RGBA where it is transparent."""

import functools
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.images import hdr
from strokewise.images.profiles import PRIMARIES, SRGB, Codes, profile_in, profile_of
from strokewise.kernels import kernels
from strokewise.support.pixels import Color, Pixels

MODES = {1: "L", 3: "RGB", 4: "CMYK"}  # By the number of channels, without alpha.
# Each conversion copies, so a large image is converted in strips of this many pixels.
STRIP_PIXELS = 1 << 20


def image_pixels(image: Image.Image, matte: Color | None) -> Pixels:
    """Transparent parts show `matte`, if there is one."""
    profile = profile_in(image.info)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255.
        values, key = np.asarray(image), image.info.get("transparency")
        shown = None if key is None else np.uint8(255) * (values != key)
        image, profile = from_samples(values[..., None], shown, profile), None
    transparent = False
    if image.has_transparency_data:
        if image.mode not in ("LA", "RGBA"):
            image = image.convert("LA" if image.mode in ("1", "L", "La") else "RGBA")
        transparent = bool(kernels.has_transparency(np.asarray(image.getchannel("A"))[None])[0])

    def converted(part: Image.Image) -> Pixels:
        colors = to_srgb(part, profile)
        return np.asarray(
            composited(colors, part.getchannel("A"), matte) if transparent else colors
        )

    (width, height), rows = image.size, max(1, STRIP_PIXELS // image.width)
    if rows >= height:
        return converted(image)
    pixels = np.empty((height, width, 3 + (transparent and matte is None)), np.uint8)
    for top in range(0, height, rows):
        pixels[top : top + rows] = converted(image.crop((0, top, width, min(top + rows, height))))
    return pixels


def composited(colors: Image.Image, alpha: Image.Image, matte: Color | None) -> Image.Image:
    """Over the matte. With none, premultiplied RGBA."""
    shown = Image.composite(colors, Image.new("RGB", colors.size, matte or 0), alpha)
    if matte is None:
        shown.putalpha(alpha)
    return shown


def from_samples(
    samples: NDArray[Any], alpha: NDArray[Any] | None, profile: bytes | Codes | None
) -> Image.Image:
    """8-bit sRGB, from [height, width, channels] of any depth, which is kept until the end."""
    if isinstance(profile, Codes) and profile.transfer in (hdr.PQ, hdr.HLG):
        samples = hdr.to_linear(_as_rgb(samples), profile.transfer)
        profile = profile_of(PRIMARIES.get(profile.primaries, SRGB), 1.0)
    elif isinstance(profile, Codes):
        profile = profile.profile()
    mode = MODES[samples.shape[2]]
    if profile and samples.dtype != np.uint8 and (space := _space(profile, mode)):
        samples, profile, mode = _deep_to_srgb(samples, profile, space), None, "RGB"
    size = samples.shape[1], samples.shape[0]
    image = to_srgb(Image.frombytes(mode, size, np.ascontiguousarray(to_bytes(samples))), profile)
    if alpha is not None:
        image.putalpha(Image.fromarray(to_bytes(alpha)))
    return image


def _deep_to_srgb(samples: NDArray[Any], profile: bytes, mode: str) -> NDArray[Any]:
    import imagecodecs

    words = _scaled(_as_rgb(samples) if mode == "RGB" else samples, np.uint16)

    return imagecodecs.cms_transform(
        words[..., 0] if mode == "L" else words,
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=mode.replace("L", "gray").lower(),
        planar=False,
        outcolorspace="rgb",
        outdtype=np.uint8,
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,  # Its quicker tables are too coarse in the darks.
    )


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    mode = "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
    if profile and (space := _space(profile, mode)):
        image = _transform(profile, space).apply(image.convert(space))
        image.info.pop("icc_profile", None)
    return image if image.mode == "RGB" else image.convert("RGB")


def _space(profile: bytes, mode: str) -> str | None:
    """The mode in which the profile reads such pixels. Viewers ignore one that cannot."""
    modes = (mode, "RGB") if mode == "L" else (mode,)
    return next((each for each in modes if _transform(profile, each)), None)


@functools.lru_cache(maxsize=16)  # Making one takes longer than a fit, and cameras repeat theirs.
def _transform(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        # With no cache of its own, threads can share it.
        return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (ImageCms.PyCMSError, OSError):
        return None


def array_pixels(array: NDArray[Any], matte: Color | None) -> Pixels:
    pixels = array_bytes(np.atleast_3d(array))
    return image_pixels(Image.fromarray(pixels), matte) if pixels.shape[2] == 4 else pixels


def array_bytes(array: NDArray[Any]) -> Pixels:
    """RGB or RGBA, along the last axis."""
    if array.dtype.kind != "f" and array.dtype.newbyteorder("=") not in (np.uint8, np.uint16):
        raise ValueError(f"pixels must be uint8, uint16 or floats from 0 to 1, not {array.dtype}")
    return np.ascontiguousarray(_as_rgb(to_bytes(array)))


def _as_rgb(samples: NDArray[Any]) -> NDArray[Any]:
    return samples.repeat(3, axis=-1) if samples.shape[-1] == 1 else samples


def to_bytes(values: NDArray[Any]) -> Pixels:
    return _scaled(values, np.uint8)


def _scaled(values: NDArray[Any], kind: type[np.uint8 | np.uint16]) -> NDArray[Any]:
    """From floats, or from integers that hold 8 or 16 bits."""
    if values.dtype == kind:
        return values
    low, high, most = values.min(), values.max(), np.iinfo(kind).max
    if values.dtype.kind != "f":
        if low < 0 or high > 0xFFFF:
            raise ValueError("its values do not fit in 16 bits")
        step = 0xFFFF // most
        return np.asarray((values.astype(np.uint32) + step // 2) // step, kind)
    if np.isnan(low):
        raise ValueError("the pixels include NaN")
    if low < -0.5 / 255 or high >= 255.5 / 255:
        raise ValueError(f"float pixels must run from 0 to 1, not from {low:g} to {high:g}")
    return np.asarray(values.astype(np.float32).clip(0, 1) * most + 0.5, kind)
