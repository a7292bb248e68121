"""Reads the packed format. Its code is in csrc/pack, since fitting must count its bits."""

import base64
import os
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import SOFT_ELLIPSE
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry, Paints
from strokewise.kernels import kernels
from strokewise.support import checks
from strokewise.support.errors import DrawingError, OptionError, reason
from strokewise.support.files import check_file_size, read_maybe_empty
from strokewise.support.limits import MAX_PACKED_BYTES, MAX_SIDE
from strokewise.support.pixels import Size, scaled

PACKED = "packed"
LONG_SIDE = 256  # Where no size is given.
# So that lengths keep about four digits, whatever the size.
DECIMALS_FOR_ONE_PIXEL = 5

PackedSource = bytes | bytearray | memoryview | str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True, eq=False)
class Unpacked(DisplayList):
    """A drawing with the bytes that it came from."""

    data: bytes = b""


def is_packed(data: bytes) -> bool:
    """No text starts as version 1 does, though a PNG does."""
    return b"\x80" <= data[:1] < b"\xc0" and not data.startswith(b"\x89PNG")


def unpacked(source: PackedSource, size: Any = None) -> Unpacked:
    size = None if size is None else _checked_size(size)
    try:
        return from_packed(_bytes_of(source), size)
    except (OSError, ValueError) as error:
        name = repr(os.fspath(source)) if isinstance(source, os.PathLike) else "the data"
        raise DrawingError(f"cannot unpack {name}: {reason(error)}") from error


def from_packed(data: bytes, size: Size | None = None) -> Unpacked:
    """It raises ValueError."""
    check_file_size(len(data), MAX_PACKED_BYTES)
    if not is_packed(data):
        raise ValueError("it is not packed, or is from a later release" if data else "it is empty")
    aspect, grid, background, rows = kernels.unpack(data)
    size = size or scaled(aspect, LONG_SIDE / max(aspect))
    params, colors, alphas = np.hsplit(rows.reshape(-1, 10), [6, 9])
    params = _stretched(params, np.divide(size, grid))
    params[:, :4] = params[:, :4].round(DECIMALS_FOR_ONE_PIXEL - len(str(max(size))))
    geometry = Geometry.of(SOFT_ELLIPSE, params)
    paints = Paints(colors.astype(np.uint8), alphas.flatten())
    canvas = *size, "over", None if background is None else tuple(background)
    return Unpacked(*canvas, geometry, paints, data=data)


def _checked_size(size: Any) -> Size:
    if not isinstance(size, tuple | list | np.ndarray) or len(size) != 2:
        raise OptionError(f"size must be a (width, height), not {size!r}")
    width, height = (checks.named(OptionError, "size", checks.whole, n, 1, MAX_SIDE) for n in size)
    return width, height


def _bytes_of(source: Any) -> bytes:
    if isinstance(source, os.PathLike) or hasattr(source, "read"):
        return read_maybe_empty(source, MAX_PACKED_BYTES)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source[: MAX_PACKED_BYTES + 1])
    if not isinstance(source, str):
        raise ValueError(f"a {type(source).__name__} is not bytes, base64, a Path or a file")
    text = "".join(source[: 4 * MAX_PACKED_BYTES].split()).rstrip("=")  # As atob() reads it.
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise ValueError("text must be base64; name a file with a pathlib.Path") from None


def _stretched(params: NDArray[np.float64], scales: NDArray[np.float64]) -> NDArray[np.float64]:
    """A stretched ellipse is another ellipse, with other axes."""
    turn = np.exp(1j * np.radians(params[:, 4]))
    mean, excess = (
        (params[:, 2] + params[:, 3]) / 2 * turn,
        (params[:, 2] - params[:, 3]) / 2 * turn,
    )
    # Its outline is the sum of two circles that are drawn in opposite directions.
    even, odd = scales.mean(), (scales[0] - scales[1]) / 2
    forward, backward = even * mean + odd * excess.conj(), even * excess + odd * mean.conj()
    degrees = np.degrees(np.angle(forward * backward) / 2).round(2)
    radii = abs(forward) + abs(backward), abs(forward) - abs(backward)
    return np.column_stack([params[:, :2] * scales, *radii, degrees + 0.0, params[:, 5]])
