"""Opens image files. Only the listed formats are tried: Pillow hands some to outside programs."""

import io
import struct
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from strokewise.images.color import to_srgb
from strokewise.limits import MAX_SIDE

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF")
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".bmp", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tif", ".tiff", ".avif", ".heic", ".heif", ".hif"),
)
# Raw camera files start as TIFF does, and a text may start as BMP or PPM does.
_SURE_STARTS = (b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")


def is_image(head: bytes) -> bool:
    """Whether the first bytes of a file leave no doubt."""
    brand = head[8:12]
    return (
        head.startswith(_SURE_STARTS)
        or (head.startswith(b"RIFF") and brand == b"WEBP")
        or (head[4:8] == b"ftyp" and brand in (b"avif", b"avis", *HEIF_BRANDS))
    )


def check_size(size: tuple[int, int], most_pixels: int) -> None:
    width, height = size
    if min(size) < 1:
        raise ValueError("it has no pixels")
    if max(size) > MAX_SIDE or width * height > most_pixels:
        raise ValueError(
            f"it is {width} by {height} pixels; the limits are {most_pixels:,} in all "
            f"and {MAX_SIDE:,} a side"
        )


def check_array_shape(shape: tuple[int, ...], most_pixels: int) -> None:
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        raise ValueError(
            "an array must be (height, width) or (height, width, 1, 3 or 4), with the channels "
            f"last, not {shape}"
        )
    check_size((shape[1], shape[0]), most_pixels)


def open_image(stream: IO[bytes], most_pixels: int) -> Image.Image:
    """Its size is checked before its pixels are decoded."""
    head = stream.read(32)
    if not head:
        raise ValueError("it is empty")
    stream.seek(0)
    if head[4:8] == b"ftyp" and head[8:12] in HEIF_BRANDS and b"avif" not in head:
        return _open_heif(stream, most_pixels)
    try:
        image = Image.open(stream, formats=FORMATS)
    except UnidentifiedImageError:
        if head[:4] in (b"II*\0", b"MM\0*") and (cmyk := _open_cmyk_alpha(stream, most_pixels)):
            return cmyk
        raise ValueError(f"it is damaged, or is none of {', '.join(FORMATS)}, HEIC") from None
    check_size(image.size, most_pixels)
    return image


def _open_heif(stream: IO[bytes], most_pixels: int) -> Image.Image:
    try:
        import pillow_heif
    except ImportError:
        raise ValueError("HEIC needs an extra: pip install 'strokewise[heic]'") from None
    heif = pillow_heif.open_heif(stream)
    check_size(heif.size, most_pixels)
    image: Image.Image = heif.to_pillow()
    return image


def _open_cmyk_alpha(stream: IO[bytes], most_pixels: int) -> Image.Image | None:
    """Pillow has no mode for this TIFF, so it is decoded as a grey one five times as wide."""
    stream.seek(0)
    tags, names = TiffImagePlugin.ImageFileDirectory_v2(stream.read(8)), ExifTags.Base
    stream.seek(start := tags.next)
    tags.load(stream)
    layout = tags.get(names.PhotometricInterpretation), tags.get(names.BitsPerSample)
    if (
        layout != (5, (8,) * 5)
        or tags.get(names.PlanarConfiguration) == 2
        or names.TileWidth in tags
    ):
        return None
    size = tags[names.ImageWidth], tags[names.ImageLength]
    check_size(size, most_pixels)

    stream.seek(0)
    data, order = bytearray(stream.read()), "<" if tags.prefix == b"II" else ">"
    ones = (
        names.PhotometricInterpretation,
        names.SamplesPerPixel,
        names.Predictor,
        names.Orientation,
    )
    as_grey: dict[int, int] = {names.ImageWidth: 5 * size[0], names.BitsPerSample: 8}
    as_grey |= dict.fromkeys(ones, 1)
    for entry in range(
        start + 2, start + 2 + 12 * struct.unpack_from(f"{order}H", data, start)[0], 12
    ):
        (tag,) = struct.unpack_from(f"{order}H", data, entry)
        if tag in as_grey:
            struct.pack_into(f"{order}HII", data, entry + 2, 4, 1, as_grey[tag])
        elif tag == names.ExtraSamples:
            struct.pack_into(f"{order}I", data, entry + 4, 0)
    inks: Any = np.asarray(Image.open(io.BytesIO(data), formats=["TIFF"])).reshape(size[1], -1, 5)
    if tags.get(names.Predictor) == 2:
        inks = inks.cumsum(axis=1, dtype=np.uint8)
    inks, alpha = inks[..., :4], inks[..., 4:]
    if tags[names.ExtraSamples] == (1,):  # Premultiplied.
        inks = (255.0 * inks / np.maximum(alpha, 1)).clip(0, 255).astype(np.uint8)
    image = to_srgb(
        Image.frombytes("CMYK", size, inks.tobytes()), tags.get(names.InterColorProfile)
    )
    image.putalpha(Image.fromarray(alpha[..., 0]))
    image.getexif()[names.Orientation] = tags.get(names.Orientation, 1)
    return image
