"""The bases of signals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.kernels import kernels

WAVES = [name for name, _ in kernels.waves()]
PERIODIC = [flag for _, flag in kernels.waves()]
SINE, BUMP, PULSE, RAMP = map(WAVES.index, ("sine", "bump", "pulse", "ramp"))
PAPER_WAVES = WAVES[:RAMP]


class Sampled(NamedTuple):
    """A user's basis, as evenly spaced samples from u = 0, with straight lines between."""

    name: str
    samples: tuple[float, ...]
    periodic: bool
    label: str = "null"
    """JSON for the parameters that it was made from."""


def natives(waves: Sequence[Sampled]) -> list[tuple[NDArray[np.float32], bool]]:
    return [(np.array(wave.samples, np.float32), wave.periodic) for wave in waves]
