"""High dynamic range as an ordinary screen shows it. Curves are BT.2100's, and levels BT.2408's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

PQ, HLG = 16, 18  # Their transfer codes.
WHITE_NITS, HLG_PEAK_NITS = 203, 1000
LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
# Light up to this share of white is kept as it is, and the rest is eased in under white.
KNEE = 0.6
STRIP_PIXELS = 1 << 18  # Floats for a whole image would take gigabytes.


def to_linear(samples: NDArray[Any], transfer: int) -> NDArray[np.uint16]:
    """Of [height, width, 3] integers. An image with nothing brighter than white is not changed."""
    peak = max(float(light.max()) for light in _light(samples, transfer))
    reach = (max(peak, 1) - KNEE) / (1 - KNEE)
    strips = []
    for light in _light(samples, transfer):
        # By the brightest channel, which keeps the hue. This is Reinhard's curve, ending at `peak`.
        brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(KNEE)
        over = (brightest - KNEE) / (1 - KNEE)
        eased = KNEE + (1 - KNEE) * over * (1 + over / reach**2) / (1 + over)
        light *= (0xFFFF * eased / brightest)[..., None]
        strips.append(np.minimum(light + 0.5, 0xFFFF).astype(np.uint16))
    return np.concatenate(strips)


def _light(samples: NDArray[Any], transfer: int) -> Iterator[NDArray[np.float32]]:
    """Strips of the displayed light, where white is 1."""
    signal = np.linspace(0, 1, np.iinfo(samples.dtype).max + 1)
    table = (_pq(signal) if transfer == PQ else _hlg(signal)).astype(np.float32)
    rows = max(1, STRIP_PIXELS // samples.shape[1])
    for top in range(0, len(samples), rows):
        light = table[samples[top : top + rows]]
        if transfer == HLG:  # So far it is the scene's light.
            light *= HLG_PEAK_NITS * (light @ LUMINANCE)[..., None] ** 0.2
        yield light / WHITE_NITS


def _pq(signal: NDArray[Any]) -> Any:
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return 10_000 * ratio ** (1 / 0.1593017578125)


def _hlg(signal: NDArray[Any]) -> Any:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper)
