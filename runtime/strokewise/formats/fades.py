"""A soft ellipse's fade, as the stops of a radial gradient."""

import functools
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.support.numbers import terse

# Straight lines between these stay within 1% of the curve. They are closer where it bends most.
_SHARES = (0, 0.1, 0.22, 0.37, 0.63, 0.78, 0.9, 1)
_UNIT_CIRCLE = 'gradientUnits="userSpaceOnUse" cx="0" cy="0" r="1"'


@functools.lru_cache(maxsize=256)
def stops(softness: float) -> list[tuple[float, float]]:
    """Outwards from the end of the solid core: a share of the radius, and the coverage there."""
    return [(round(1 - softness * t, 4), round(t * t * (3 - 2 * t), 3)) for t in _SHARES[::-1]]


def svg_gradients(params: NDArray[np.float64], colors: NDArray[Any]) -> dict[int, tuple[str, str]]:
    """By row, an id and a definition. Only equal ones share an id, in a file or in a page."""
    found = {}
    for row in np.flatnonzero(params[:, -1]).tolist():
        rest = _svg_stops(params[row, -1].item()).replace("#", f"#{bytes(colors[row]).hex()}")
        name = f"f{zlib.crc32(rest.encode()):x}"
        found[row] = name, f'<radialGradient id="{name}" {_UNIT_CIRCLE}>{rest}</radialGradient>'
    return found


@functools.lru_cache(maxsize=256)
def _svg_stops(softness: float) -> str:
    return "".join(
        f'<stop offset="{terse(offset)}" stop-color="#" stop-opacity="{terse(coverage)}"/>'
        for offset, coverage in stops(softness)
    )
