"""TIFF. tifffile finds the page and reads plain samples of any layout. Pillow reads the rest."""

import itertools
import math
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.images.color import from_samples
from strokewise.images.stored import Stored, check_size, orientation_of

STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO = 0
CHANNELS = {WHITE_IS_ZERO: 1, 1: 1, 2: 3, 5: 4}  # By photometric interpretation.
CAMERA_RAW = (32803, 34892)
JPEG_COMPRESSIONS = (6, 7)
PREMULTIPLIED, STRAIGHT = 1, 2  # Kinds of extra sample.
ORIENTATION_TAG, XMP_TAG = 274, 700
# Thumbnails and masks that may come before the image, and channels that may come with its colours.
MOST_PAGES, MOST_SAMPLES = 32, 16


def read_tiff(stream: IO[bytes], most_pixels: int) -> Stored:
    import tifffile

    with tifffile.TiffFile(stream, name="image") as file:
        page = _main_page(file)
        check_size((page.imagewidth, page.imagelength), most_pixels)
        if page.photometric in CAMERA_RAW:
            raise ValueError("it is a camera's raw data; develop it first")
        if (
            page.photometric in CHANNELS
            and page.compression not in JPEG_COMPRESSIONS
            and isinstance(page.bitspersample, int)
            and (page.bitspersample >= 8 or CHANNELS[page.photometric] > 1)
        ):
            image = _from_page(page, most_pixels)
            image.info["xmp"] = page.tags.valueof(XMP_TAG)
            tag = page.tags.valueof(ORIENTATION_TAG)
            return Stored(image, tag if isinstance(tag, int) else orientation_of(image))
        if page.is_subifd:
            raise ValueError("its image is in a sub-directory, in a layout that cannot be read")
    stream.seek(0)
    image = Image.open(stream, formats=["TIFF"])
    image.seek(page.index)
    return Stored.loaded(image)


def _main_page(file: Any) -> Any:
    """The first that is not flagged as a reduced copy or a mask, or else the largest."""
    seen = []
    for top in itertools.islice(file.pages, MOST_PAGES):
        for page in itertools.chain([top], itertools.islice(_children(top), MOST_PAGES)):
            if not (page.is_reduced or page.is_mask):
                return page
            seen.append(page)
    if not seen:
        raise ValueError("it is damaged: it has no pages")
    return max(seen, key=lambda page: (not page.is_mask, page.imagewidth))


def _children(page: Any) -> Any:
    yield from page.pages or ()  # Lazily, since most files never need them.


def _from_page(page: Any, most_pixels: int) -> Image.Image:
    count = CHANNELS[page.photometric]
    if not count <= page.samplesperpixel <= MOST_SAMPLES or page.imagedepth > 1:
        raise ValueError(f"it has {page.imagedepth * page.samplesperpixel} samples for each pixel")
    if math.prod(page.chunks) > MOST_SAMPLES * max(most_pixels, 1 << 20):
        raise ValueError("its tiles are larger than an image may be")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # [planes, height, width, samples]
    samples = _full_range(np.concatenate(planes, axis=2), page.bitspersample)
    most = 1 if samples.dtype.kind == "f" else 255 if samples.itemsize == 1 else 0xFFFF

    colors, alpha = samples[..., :count], None
    kinds = list(page.extrasamples or [STRAIGHT])[: samples.shape[2] - count]
    if place := next((i for i, kind in enumerate(kinds, count) if kind), 0):
        alpha = samples[..., place]
        if kinds[place - count] == PREMULTIPLIED:
            straight = colors * (most / np.maximum(alpha[..., None], 1e-9, dtype=np.float32))
            colors = np.minimum(straight + 0.5 * (most > 1), most).astype(samples.dtype)
    if page.photometric == WHITE_IS_ZERO:
        colors = most - colors
    if count > 1 or alpha is not None:
        return from_samples(colors, alpha, page.iccprofile)
    # Grey keeps its depth, since weights may be on any scale.
    grey = colors[..., 0]
    image = Image.fromarray(grey.astype(np.float32) if most == 1 else grey)
    image.info["icc_profile"] = page.iccprofile
    return image


def _full_range(samples: NDArray[Any], bits: int) -> NDArray[Any]:
    """Odd depths become 16 bits. Programs also keep 16-bit values in 32, and those stay."""
    if samples.dtype == np.int8:  # Programs write bytes so by mistake.
        return samples.view(np.uint8)
    if samples.dtype.kind == "b":
        return np.asarray(samples * np.uint8(255))
    if samples.dtype.kind != "u" or bits in (8, 16):
        return samples
    if bits < 32 or samples.max() > 0xFFFF:
        samples = np.rint(samples * (0xFFFF / (2**bits - 1)))
    return samples.astype(np.uint16)
