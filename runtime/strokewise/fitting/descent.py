"""Gradient descent on every control point and paint of a drawing at once."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Paints
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.kernels import kernels

# Adam's longest steps: in pixels, and then on a scale from 0 to 1.
POINT_RATE, COLOR_RATE, ALPHA_RATE, BACKGROUND_RATE = 1.2, 0.01, 0.02, 0.002
# The rates rise over this many steps, and then fall as this power of the share that is left.
WARM_STEPS, COOLING_POWER = 5, 0.7
FULL_RATE_STEPS = 40  # Fewer steps could not undo the harm of such long ones.
FEWEST_PIXELS_A_PART = 80_000  # Fewer take less time than handing them to a thread.


def descend(
    drawing: DisplayList, target: Target, steps: int, context: Context
) -> tuple[DisplayList, NDArray[np.float32]]:
    """With the error that each command is worth. Those of the start stay as they are."""
    settings, backend, monitor = context
    descent = kernels.Descent(
        drawing.native, np.arange(len(drawing)) < settings.under, target.pixels
    )
    has_colors = not (settings.palette or settings.quantisation.is_coarse)
    has_background = has_colors and settings.background is None and drawing.background is not None
    rates = (
        POINT_RATE,
        COLOR_RATE * has_colors,
        ALPHA_RATE * (not settings.alpha),
        BACKGROUND_RATE * has_background,
    )
    parts = min(backend.pool.threads, 1 + target.area // FEWEST_PIXELS_A_PART)
    boldness = min(math.sqrt(steps / FULL_RATE_STEPS), 1)
    for step in range(steps + 1):
        list(backend.pool.map(lambda part: descent.measure(part, parts), range(parts)))
        descent.find_slopes()
        if step < steps:
            monitor.report(step / steps)
            ease = min((step + 1) / WARM_STEPS, 1) * (1 - step / steps) ** COOLING_POWER
            descent.move(*(boldness * ease * rate for rate in rates))
    offsets, numbers, paints, background = descent.result()
    geometry = drawing.geometry._replace(offsets=offsets, numbers=numbers)
    moved = replace(drawing, geometry=geometry, paints=Paints(*paints), background=background)
    return moved, descent.worths()
