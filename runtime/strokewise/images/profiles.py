"""ICC profiles for colour that a file tells in another way: by PNG's chunks, or by H.273 codes."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

Primaries = tuple[float, ...]  # x and y of white, red, green and blue.

D65 = (0.3127, 0.329)
SRGB: Primaries = (*D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_SMPTE_C: Primaries = (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)
PRIMARIES: dict[int, Primaries] = {
    4: (0.31, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: _SMPTE_C,
    7: _SMPTE_C,
    9: (*D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*D65, *_P3),
    22: (*D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
# The transfer codes that are plain powers. Video's curves are shown as sRGB's, as in browsers.
POWERS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
# Programs write a gamma of 1/2.2 to mean sRGB, and round it in several ways.
SRGB_POWERS = (2.1, 2.3)


class Codes(NamedTuple):
    primaries: int
    transfer: int

    def profile(self) -> bytes | None:
        return profile_of(PRIMARIES.get(self.primaries, SRGB), POWERS.get(self.transfer))


def profile_in(info: Mapping[Any, Any]) -> bytes | None:
    """From a PIL image's `info`, in PNG's order of precedence. None is sRGB."""
    if info.get("icc_profile") or "srgb" in info:
        return info.get("icc_profile")
    power = 1 / info["gamma"] if info.get("gamma") else None
    if power and SRGB_POWERS[0] < power < SRGB_POWERS[1]:
        power = None
    primaries = tuple(info.get("chromaticity", ()))
    usable = len(primaries) == len(SRGB) and "gamma" in info and min(primaries[1::2]) > 0
    return profile_of(primaries if usable else SRGB, power)


@functools.lru_cache(maxsize=16)
def profile_of(primaries: Primaries, power: float | None) -> bytes | None:
    """With no power, it has sRGB's curve."""
    if power is None and np.allclose(primaries, SRGB, rtol=0, atol=0.002):
        return None
    import imagecodecs

    level = np.linspace(0, 1, 1024)
    curve = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    try:
        return imagecodecs.cms_profile(
            "rgb",
            whitepoint=primaries[:2],
            primaries=primaries[2:],
            gamma=power,
            transferfunction=np.rint(0xFFFF * curve).astype(np.uint16),
        )
    except (imagecodecs.CmsError, ValueError):  # No three colours have those coordinates.
        return None
