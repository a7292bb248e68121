"""Opens image files. Only the listed formats are tried: Pillow hands some to outside programs."""

import io
from collections.abc import Callable
from typing import IO, NamedTuple

from PIL import Image

from strokewise.images import heif, png, tiff
from strokewise.images.stored import Stored, check_size, is_animated, orientation_of
from strokewise.support.pixels import Size

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "HEIC")
ANIMATED_FORMATS = ("GIF", "WEBP", "PNG")
SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".bmp", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tif", ".tiff", ".avif", ".heic", ".heif", ".hif"),
)
# Images that we cannot read. Whoever has them in a folder should be told so.
OTHER_SUFFIXES = (
    *(".jxl", ".jxr", ".jp2", ".j2k", ".jpf", ".jpx", ".tga", ".ico", ".icns", ".cur", ".psd"),
    *(".psb", ".xcf", ".kra", ".exr", ".hdr", ".pfm", ".pam", ".dds", ".qoi", ".pcx", ".sgi"),
    *(".xbm", ".xpm", ".svg", ".svgz", ".eps", ".wmf", ".emf", ".dng", ".cr2", ".cr3", ".crw"),
    *(".nef", ".nrw", ".arw", ".orf", ".raf", ".rw2", ".pef", ".srw"),
)
# Raw camera files start as TIFF does, and a text may start as BMP or PPM does.
_SURE_STARTS = (
    *(png.SIGNATURE, b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
    *(b"\0\0\0\x0cJXL ", b"\xff\x0a", b"\0\0\0\x0cjP  ", b"8BPS\0"),  # We do not read these.
)


def is_image(head: bytes) -> bool:
    """Whether the first bytes of a file leave no doubt."""
    return head.startswith(_SURE_STARTS) or _is_webp(head) or _is_heif(head)


def may_be_animated(head: bytes) -> bool:
    """Whether it is of one of the ANIMATED_FORMATS."""
    return head.startswith((png.SIGNATURE, b"GIF8")) or _is_webp(head)


def _is_webp(head: bytes) -> bool:
    return head.startswith(b"RIFF") and head[8:12] == b"WEBP"


def _is_heif(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in heif.AVIF_BRANDS + heif.HEIC_BRANDS


def check_array_shape(shape: tuple[int, ...], most_pixels: int) -> None:
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        raise ValueError(
            "an array must be (height, width) or (height, width, 1, 3 or 4), with the channels "
            f"last, not {shape}"
        )
    check_size((shape[1], shape[0]), most_pixels)


class Decoded(NamedTuple):
    image: Image.Image  # Upright.
    size: Size
    is_animated: bool = False


def decode(stream: IO[bytes], most_pixels: int, least: Callable[[Size], Size]) -> Decoded:
    """Its size is checked first. A JPEG may shrink to `least`."""
    head = stream.read(32)
    if not head:
        raise ValueError("it is empty")
    stream.seek(0)
    if head.startswith(png.SIGNATURE):
        stored = png.read_png(stream, most_pixels)
    elif head.startswith(tiff.STARTS):
        stored = tiff.read_tiff(stream, most_pixels)
    elif _is_heif(head):
        is_avif = any(brand in head for brand in heif.AVIF_BRANDS)
        stored = (heif.read_avif if is_avif else heif.read_heic)(stream, most_pixels)
    elif _is_webp(head):
        stored = _read_webp(stream.read(), most_pixels)
    else:
        return _decode_with_pillow(stream, most_pixels, least)
    image = stored.upright()
    return Decoded(image, image.size, stored.is_animated)


def _read_webp(data: bytes, most_pixels: int) -> Stored:
    """Pillow's decoder holds four copies of the pixels, so it reads only the header."""
    import imagecodecs

    header = Image.open(io.BytesIO(data), formats=["WEBP"])
    check_size(header.size, most_pixels)
    image = Image.fromarray(imagecodecs.webp_decode(data, index=0, hasalpha=header.mode == "RGBA"))
    image.info["icc_profile"] = header.info.get("icc_profile")
    return Stored(image, orientation_of(header), is_animated(header))


def _decode_with_pillow(
    stream: IO[bytes], most_pixels: int, least: Callable[[Size], Size]
) -> Decoded:
    image = Image.open(stream, formats=["JPEG", "GIF", "BMP", "PPM"])
    check_size(size := image.size, most_pixels)
    drafted = image.draft(None, least(size))
    stored = Stored.loaded(image)
    if drafted and drafted[1][2:] != image.size:  # Its last pixels overhang the picture.
        whole = image.resize(image.size, Image.Resampling.BICUBIC, drafted[1])
        stored = stored._replace(image=whole)
    # A copy, since looking for a second frame may disturb the first.
    upright = stored.upright(copy=image.format == "GIF")
    return Decoded(upright, size[::-1] if stored.sideways else size, is_animated(image))
