"""Step 2 at run time, for signals."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import RAMP, WAVES
from strokewise.kernels import kernels
from strokewise.networks.bundle import CONTROLLER, SHIPPED, Bundle, Network

BUNDLE, RAMP_BUNDLE = "functions", "ramp"
# What each anchor proposes. A sawtooth's spectrum leaves its sign open, so it gets two tries.
PEAK_PROPOSALS = ["sine", "square", "sawtooth", "sawtooth"]
STRETCH_PROPOSALS = ["bump", "pulse"]
PROPOSED = [
    WAVES.index(name)
    for name in PEAK_PROPOSALS * kernels.PEAK_ANCHORS + STRETCH_PROPOSALS * kernels.STRETCH_ANCHORS
]
ANCHOR_LAYOUT = {
    "peaks": kernels.PEAK_ANCHORS,
    "stretches": kernels.STRETCH_ANCHORS,
    "features": kernels.ANCHOR_FEATURES,
    "proposals": [WAVES[number] for number in PROPOSED],
}
RAMPS_PER_STRETCH = 2  # A stretch has a bend at each end.
RAMP_LAYOUT = ANCHOR_LAYOUT | {
    "proposals": [WAVES[RAMP]] * RAMPS_PER_STRETCH * kernels.STRETCH_ANCHORS
}
OWN_LAYOUT = ANCHOR_LAYOUT | {"proposals": "listed"}


def find_anchors(batch: kernels.SignalBatch, length: int) -> NDArray[np.float32]:
    """The controller's input, [N, anchors, 2 + features], for the batch's residuals."""
    # Twice the length or more puts a bin every half cycle. Sizes of 2^n and 3 * 2^n are quick.
    size = max(4, 2 ** math.ceil(math.log2(2 * length)))
    if 3 * size >= 8 * length > 16:
        size = 3 * size // 4
    # Without a norm, NumPy would work in doubles.
    return batch.anchors(np.fft.rfft(batch.centred_residuals(size), norm="forward"))


class SignalController(Network):
    """Anchors to scales and shifts, [N, proposals, 2], and alphas, [N, proposals]."""

    def __init__(self, bundle: Bundle) -> None:
        bundle.require_input(ANCHOR_LAYOUT, RAMP_LAYOUT, OWN_LAYOUT)
        super().__init__(bundle, CONTROLLER)


@functools.cache
def shipped_controller(name: str = BUNDLE) -> SignalController:
    return SignalController(Bundle(SHIPPED / name))
