"""Gradient descent on every control point and paint of a drawing at once."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Paints
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.kernels import kernels

# Adam's longest steps: in pixels, and then on a scale from 0 to 1.
POINT_RATE, COLOR_RATE, ALPHA_RATE, BACKGROUND_RATE = 1.9, 0.02, 0.04, 0.002
# That is with so many pixels for each command. With more, it grows by this power.
USUAL_PIXELS, RATE_POWER = 400, 0.2
# The rates rise over this many steps, and then fall as this power of the share that is left.
WARM_STEPS, COOLING_POWER = 5, 0.7
FULL_RATE_STEPS = 40  # Fewer steps could not undo the harm of such long ones.
# How far chords may stray from curves, in pixels, by whether it settles. The first changes the
# error by under a thousandth.
TOLERANCES = {True: 0.1, False: 0.25}
FEWEST_PIXELS_A_PART = 80_000  # Fewer take less time than handing them to a thread.


class Descended(NamedTuple):
    drawing: DisplayList
    error: float
    worths: NDArray[np.float32]
    """What the error would rise by without each command."""


def descend(
    drawing: DisplayList,
    target: Target,
    steps: int,
    settles: bool,
    context: Context,
    frozen: NDArray[np.bool_] | None = None,
) -> Descended:
    """The `frozen` commands stay as they are: by default, those of the start.

    Unless it `settles`, the steps stay long to the end, which shakes paths out of poor places.
    """
    settings, backend, monitor = context
    frozen = np.arange(len(drawing)) < settings.under if frozen is None else frozen
    descent = kernels.Descent(drawing.native, frozen, target.pixels, TOLERANCES[settles])
    has_colors = not (settings.palette or settings.quantisation.is_coarse)
    has_background = has_colors and settings.background is None and drawing.background is not None
    rates = (
        POINT_RATE * (target.area / settings.count / USUAL_PIXELS) ** RATE_POWER,
        COLOR_RATE * has_colors,
        ALPHA_RATE * (not settings.alpha),
        BACKGROUND_RATE * (has_background and settles),
    )
    parts = min(backend.pool.threads, 1 + target.area // FEWEST_PIXELS_A_PART)
    boldness = min(math.sqrt(steps / FULL_RATE_STEPS), 1)
    for step in range(steps + 1):
        list(backend.pool.map(lambda part: descent.measure(part, parts), range(parts)))
        error = descent.find_slopes()
        if step < steps:
            monitor.report(step / steps)
            ease = min((step + 1) / WARM_STEPS, 1) * (1 - step / steps) ** (COOLING_POWER * settles)
            descent.move([boldness * ease * rate for rate in rates], settings.lengths(target.size))
    offsets, numbers, paints, background = descent.result()
    geometry = drawing.geometry._replace(offsets=offsets, numbers=numbers)
    moved = replace(drawing, geometry=geometry, paints=Paints(*paints), background=background)
    return Descended(moved, error, descent.worths())
