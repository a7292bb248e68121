"""Uneven times in even steps, which the controllers need, and the terms that such data can show."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import PERIODIC
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import find_anchors
from strokewise.support.limits import MAX_SAMPLES

# Where samples come in bursts, the grid has at most this many steps for each of them.
MOST_STEPS_A_SAMPLE = 16
# In steps. It is just under 2, since months are of unequal length.
SHORTEST_PERIOD = 1.97
# A wave that repeats less is a trend, and would turn back where the data does not.
FEWEST_CYCLES = 1.4
# The same for a bump, as a share of the span.
NARROWEST_BUMP, WIDEST_BUMP = 0.7, 0.2
# What follows the data rests on the last change in it. So a change has this many samples on each
# side of it, and this share of the span.
FEWEST_BESIDE, LEAST_SHARE_BESIDE = 3, 0.03
# An RMSE under this is what floats leave, in a signal that runs from -0.5 to 0.5.
ROUNDING = 3e-6


class Grid:
    """`times` rise, and there are at least two. Here they start at 0, and a step is 1."""

    def __init__(
        self,
        times: NDArray[np.float64],
        own: Sequence[tuple[NDArray[np.float32], bool]],
        has_trends: bool,
    ) -> None:
        count, length = len(times), times[-1] - times[0]
        usual = min(np.median(np.diff(times)), length / (count - 1))
        self.first = float(times[0])
        self.step = float(max(usual, length / min(MOST_STEPS_A_SAMPLE * count, MAX_SAMPLES)))
        self.coarseness = self.step / usual
        """Above 1 where a step holds several samples of a burst."""
        self.times = (times - self.first) / self.step
        self.span = float(self.times[-1])
        self.series = kernels.Series(self.times, own)
        self.is_periodic = PERIODIC + [periodic for _, periodic in own]
        self.rounding = count * ROUNDING**2
        self.bins = np.rint(self.times).astype(np.intp)

        self.periods = SHORTEST_PERIOD, self.span / FEWEST_CYCLES if has_trends else 16 * self.span
        self.widths = NARROWEST_BUMP, self.span * (WIDEST_BUMP if has_trends else 16)
        beside, margin = min(FEWEST_BESIDE, count - 1), LEAST_SHARE_BESIDE * self.span
        first, last = float(self.times[beside]), float(self.times[-1 - beside])
        self.bends = max(first, margin), min(last, self.span - margin)

    def anchors(self, residual: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each sample counts at its nearest step, and a gap counts for nothing."""
        binned = np.bincount(self.bins, residual)
        return find_anchors(kernels.SignalBatch(binned[None], 0), len(binned))
