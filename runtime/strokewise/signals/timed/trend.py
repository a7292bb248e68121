"""A trend as a line and its bends, in place of waves and bumps that would only mimic it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from strokewise.bases.waves import BUMP, RAMP, SINE
from strokewise.signals.timed.grid import Grid
from strokewise.signals.timed.joint import STEPS, JointFit, Part

# How many of the sharpest bends are tried as two.
MOST_SPLITS = 2
# In its scales. A bump's curve turns the other way about here.
BUMP_FOOT = 1.5


def line(grid: Grid) -> Part:
    """It starts a span early, so that it also runs on before the data."""
    return Part(RAMP, grid.span, -grid.span, fixed=True)


def splits(fit: JointFit) -> Iterator[JointFit]:
    """With a sharp bend made into two. A bump or a wave would only cancel its corner."""
    (first, last), shifts = fit.grid.bends, [part.shift for part in fit.bends]
    for bend in sorted(fit.bends, key=lambda part: -abs(part.amplitude))[:MOST_SPLITS]:
        before = max((each for each in shifts if each < bend.shift), default=first)
        after = min((each for each in shifts if each > bend.shift), default=last)
        yield _with_bends(fit, bend, [(2 * bend.shift + side) / 3 for side in (before, after)])


def straightened(fit: JointFit) -> JointFit:
    """With bends at the turns of each sine or bump that would be longer if it could."""
    grid = fit.grid
    longest = {SINE: grid.periods[1], BUMP: grid.widths[1]}
    for part in fit.parts:
        if part.scale >= longest.get(part.basis, math.inf):
            if part.basis == SINE:
                half = part.scale / 2
                turns = [(part.shift + half / 2) % half + n * half for n in range(3)]
            else:
                turns = [part.shift + side * BUMP_FOOT * part.scale for side in (-1, 0, 1)]
            inside = [turn for turn in turns if grid.bends[0] < turn < grid.bends[1]]
            return _with_bends(fit, part, inside)
    return fit


def _with_bends(fit: JointFit, replaced: Part, shifts: list[float]) -> JointFit:
    bends = [replace(line(fit.grid), shift=shift, fixed=False) for shift in shifts]
    others = [part for part in fit.parts if part is not replaced]
    return fit.with_parts(others + bends).solved().refined(2 * STEPS)
