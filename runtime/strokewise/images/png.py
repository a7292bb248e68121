"""PNG. Decoders refuse a file for the sake of its metadata, so they get only the chunks we use."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, PngImagePlugin

from strokewise.images.color import from_samples
from strokewise.images.profiles import Codes, profile_in
from strokewise.images.stored import Stored, check_size, orientation_of

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY = 0  # A colour type.
_PIXELS = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
# With the lengths that they must have. A damaged one is ignored, as in viewers.
_COLOR = {b"tRNS": None, b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4, b"iCCP": None}
_ORIENTATION = (b"eXIf", b"tEXt", b"zTXt", b"iTXt")
_ANIMATION = b"acTL"  # It starts with the number of frames.
_ORIENTATION_KEYS = (b"XML:com.adobe.xmp\0", b"Raw profile type exif\0")
MOST_PROFILE_BYTES = 16 << 20  # Far past any real one. It bounds what a chunk can inflate to.


def read_png(stream: IO[bytes], most_pixels: int) -> Stored:
    header = stream.read(26)
    if header[12:16] != b"IHDR" or len(header) < 26:
        raise ValueError("it is damaged")
    width, height, depth, color_type = struct.unpack(">IIBB", header[16:])
    check_size((width, height), most_pixels)

    pixels, color, notes, is_animated = [], dict[bytes, bytes](), [], False
    for kind, chunk in _chunks(stream):
        body = chunk[8:-4] if kind != b"IDAT" else b""
        if kind in _PIXELS:
            pixels.append(chunk)
        elif kind in _COLOR and _is_whole(chunk) and _COLOR[kind] in (None, len(body)):
            color.setdefault(kind, chunk)
        elif kind == _ANIMATION:
            is_animated = int.from_bytes(body[:4]) > 1
        elif kind == b"eXIf" or body.startswith(_ORIENTATION_KEYS):
            notes.append(chunk)
    codes, profile = color.pop(b"cICP", None), _profile(color.pop(b"iCCP", b""))
    start = next((i for i, chunk in enumerate(pixels) if chunk[4:8] == b"IDAT"), len(pixels))
    data = b"".join([SIGNATURE, *pixels[:start], *color.values(), *pixels[start:]])
    orientation = _orientation(pixels[0], notes) if notes else 1
    del pixels

    image = Image.open(io.BytesIO(data), formats=["PNG"])
    image.info["icc_profile"] = profile
    meaning = Codes(codes[8], codes[9]) if codes else profile_in(image.info)
    # Pillow keeps 8 bits of colour, and misses the transparent grey or colour at other depths.
    keyed = b"tRNS" in color and (depth == 16 or (depth < 8 and color_type == GREY))
    if keyed or codes or (depth == 16 and color_type != GREY and meaning):
        import imagecodecs

        samples = np.atleast_3d(imagecodecs.png_decode(data))
        alpha = None if samples.shape[2] % 2 else samples[..., -1]
        colors = samples if alpha is None else samples[..., :-1]
        return Stored(from_samples(colors, alpha, meaning), orientation, is_animated)
    image.load()
    return Stored(image, orientation, is_animated)


def _chunks(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each one that we may use, whole. A file that is cut short is left for the decoder to name."""
    end, place = stream.seek(0, io.SEEK_END), stream.seek(len(SIGNATURE))
    while len(head := stream.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if kind in _PIXELS or kind in _COLOR or kind in (*_ORIENTATION, _ANIMATION):
            yield kind, head + stream.read(min(length + 4, end - place))
        if kind == b"IEND":
            return
        place = stream.seek(place + length + 12)


def _is_whole(chunk: bytes) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])


def _profile(chunk: bytes) -> bytes | None:
    try:
        packed = chunk[8:-4].partition(b"\0")[2][1:]
        return zlib.decompressobj().decompress(packed, MOST_PROFILE_BYTES) or None
    except zlib.error:
        return None


def _orientation(header: bytes, notes: list[bytes]) -> int:
    """Pillow reads each note in a file of its own, so that a bad one spoils nothing."""
    for note in notes:
        try:
            alone = io.BytesIO(SIGNATURE + header + note + b"\0\0\0\0IDAT")
            text = PngImagePlugin.PngImageFile(alone).info
        except (OSError, SyntaxError, ValueError):
            continue
        holder = Image.new("1", (1, 1))
        holder.info = text
        if (orientation := orientation_of(holder)) != 1:
            return orientation
    return 1
