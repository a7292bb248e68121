"""Runs the tracer's kernels, and turns what they find into commands."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import BUILT_IN, PATH
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry, Paints
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import Color
from strokewise.support.threads import Pool

# Whether each round of fitting also merges and splits segments. Before all but the first, the
# edges are measured again from the error's gradient.
ROUNDS = (True, False, True, False, False)
# The contours are fitted in parts of about this many pixels, for threads and for Ctrl-C.
PIXELS_A_PART = 40_000
OUTLINING_SHARE = 0.3  # Of the time.
# Edges are placed to a few hundredths of a pixel, so coordinates keep at least this many steps.
STEPS_PER_PIXEL = 50
ALPHA_STEPS = 1000


class Goal(NamedTuple):
    """As csrc/trace/tracer.hpp has it."""

    detail: float
    most_paths: int
    most_colors: int = 0
    palette: Sequence[Color] = ()
    ground: Color | None = None
    has_ground: bool = True
    is_stencil: bool = False


def traced(tracer: kernels.Tracer, target: Target, pool: Pool, monitor: Monitor) -> DisplayList:
    """Takes a new tracer of that target through its steps."""
    tracer.outline()
    parts = 1 + target.area // PIXELS_A_PART
    for done, simplifies in enumerate(ROUNDS):
        monitor.report(OUTLINING_SHARE + (1 - OUTLINING_SHARE) * done / len(ROUNDS))
        if done and not tracer.measure():
            break

        def fit(part: int, simplifies: bool = simplifies) -> None:
            monitor.check()
            tracer.fit(simplifies, part, parts)

        list(pool.map(fit, range(parts)))
    return _as_saved(tracer.result(), target)


def _as_saved(result: Sequence[Any], target: Target) -> DisplayList:
    offsets, numbers, ovals, (colors, alphas), background = result
    zeros = np.zeros(len(offsets) - 1, np.int32)
    geometry = _with_ovals(Geometry((PATH,), zeros, zeros, offsets, numbers), ovals.reshape(-1, 5))
    across, down = np.divide(target.size, target.work_size)
    scales = np.ones(256)
    scales[list(b"xyr")] = across, down, math.sqrt(across * down)
    geometry = geometry._replace(numbers=geometry.numbers * scales[geometry.kinds()])
    per_unit = 10 ** max(0, math.ceil(math.log10(STEPS_PER_PIXEL / across)))
    return DisplayList(
        *target.size,
        "over",
        background and tuple(map(round, background)),
        geometry._replace(numbers=kernels.rounded(geometry.native, per_unit, 0)),
        Paints(*kernels.rounded_paints(colors, alphas, False, ALPHA_STEPS)),
        work_size=target.work_size,
    )


def _with_ovals(paths: Geometry, ovals: NDArray[np.float64]) -> Geometry:
    """A path that is just a circle or an ellipse becomes that basis."""
    centres, radii, degrees = ovals[:, :2], ovals[:, 2:4], ovals[:, 4]
    are_round = radii[:, 0] == radii[:, 1]
    for name, rows, params in (
        ("circle", are_round, ovals[:, :3]),
        ("ellipse", ~are_round & (degrees == 0), np.hstack([centres - radii, centres + radii])),
        ("rotated-ellipse", ~are_round & (abs(degrees) > 0), ovals),
    ):
        if rows.any():
            paths = paths.replacing(rows, BUILT_IN[name], params[rows])
    return paths
