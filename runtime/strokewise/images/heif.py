"""AVIF and HEIC. Their decoders leave the colour codes, which tell HDR and wide gamuts, to us."""

import io
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image

from strokewise.images import hdr
from strokewise.images.color import from_samples
from strokewise.images.profiles import Codes
from strokewise.images.stored import Stored, check_size, is_animated

AVIF_BRANDS = (b"avif", b"avis")
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_avif(stream: IO[bytes], most_pixels: int) -> Stored:
    data = stream.read()
    image = Image.open(io.BytesIO(data), formats=["AVIF"])
    check_size(image.size, most_pixels)
    return _with_codes(Stored.loaded(image)._replace(is_animated=is_animated(image)), data)


def read_heic(stream: IO[bytes], most_pixels: int) -> Stored:
    try:
        import pillow_heif
    except ImportError:
        raise ValueError("HEIC needs an extra: pip install 'strokewise[heic]'") from None
    data = stream.read()
    heif = pillow_heif.open_heif(io.BytesIO(data))
    check_size(heif.size, most_pixels)
    return _with_codes(Stored.loaded(heif.to_pillow()), data)


def _with_codes(stored: Stored, data: bytes) -> Stored:
    image = stored.image
    if image.info.get("icc_profile") or (codes := _codes(memoryview(data))) is None:
        return stored
    if codes.transfer not in (hdr.PQ, hdr.HLG):
        image.info["icc_profile"] = codes.profile()
        return stored
    samples = np.asarray(image.convert("RGBA"))
    alpha = samples[..., 3] if image.has_transparency_data else None
    return stored._replace(image=from_samples(samples[..., :3], alpha, codes))


def _codes(data: memoryview) -> Codes | None:
    """Those of the primary item. Thumbnails and gain maps have their own."""
    try:
        meta = dict(_boxes(dict(_boxes(data))[b"meta"][4:]))
        tables = dict(_boxes(meta[b"iprp"]))
        properties = list(_boxes(tables[b"ipco"]))
        for number in _property_numbers(tables[b"ipma"], int.from_bytes(meta[b"pitm"][4:])):
            kind, body = properties[number - 1]
            if number and kind == b"colr" and bytes(body[:4]) == b"nclx":
                return Codes(*struct.unpack_from(">HH", body, 4))
    except (KeyError, IndexError, struct.error):  # A sequence need have no still item.
        pass
    return None


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        (size, kind), start = struct.unpack_from(">I4s", data), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        size = size if size >= start else len(data)
        yield kind, data[start:size]
        data = data[size:]


def _property_numbers(table: memoryview, item: int) -> list[int]:
    id_bytes, wide, place = 4 if table[0] else 2, table[3] & 1, 8
    while True:
        count, first = table[place + id_bytes], place + id_bytes + 1
        if int.from_bytes(table[place : place + id_bytes]) == item:
            entries = struct.unpack_from(f">{count}{'H' if wide else 'B'}", table, first)
            return [entry & (0x7FFF if wide else 0x7F) for entry in entries]
        place = first + count * (1 + wide)
