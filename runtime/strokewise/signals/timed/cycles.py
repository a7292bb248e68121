"""Which waves are harmonics of one cycle, and which may be no cycle at all."""

import cmath
import itertools
import math

import numpy as np

from strokewise.bases.waves import BUMP, RAMP, SINE
from strokewise.signals.timed.joint import JointFit, Part

MOST_HARMONIC = 12  # Enough for a day of hours.
# In cycles over the span. Closer waves only beat against each other, to mimic something else.
APART = 1.0
# How far from a whole multiple a harmonic may seem to be, in cycles over the span.
NEAR_HARMONIC = 0.4
# A wave that repeats less often than this, and more for each bend, may be only part of the trend.
SURE_CYCLES, CYCLES_A_BEND = 3, 1.5


def harmonic(part: Part, cycle: Part, span: float) -> int:
    """Which harmonic of that cycle it seems to be, or zero."""
    number = round(cycle.scale / part.scale)
    cycles_off = abs(span / part.scale - number * span / cycle.scale)
    return number if 2 <= number <= MOST_HARMONIC and cycles_off < NEAR_HARMONIC else 0


def cycle_of(part: Part, fit: JointFit) -> tuple[int, int] | None:
    """For a sine, the place of the longest cycle that it is a harmonic of, and which one it is."""
    found = [
        (place, number)
        for place, other in enumerate(fit.parts if part.basis == SINE else ())
        if fit.grid.is_periodic[other.basis] and other.cycle is None
        if (number := harmonic(part, other, fit.grid.span))
    ]
    return max(found, key=lambda each: each[1], default=None)


def are_apart(one: Part, other: Part, span: float, cycles: float = APART) -> bool:
    return abs(span / one.scale - span / other.scale) >= cycles


def has_beats(fit: JointFit) -> bool:
    """Whether two waves have drifted together."""
    pairs = itertools.combinations(fit.waves, 2)
    return not all(are_apart(*pair, fit.grid.span, APART / 2) for pair in pairs)


def likeliest_season(fit: JointFit) -> list[Part]:
    """The sines that it lacks of the strongest pattern whose period is a few whole steps."""
    grid, patterns = fit.grid, []
    totals, counts = np.bincount(grid.bins, fit.residual), np.bincount(grid.bins)
    for period in range(3, min(2 * MOST_HARMONIC, len(totals) // 2) + 1):
        total, count = (
            np.append(each, np.zeros(-len(each) % period)).reshape(-1, period).sum(0)
            for each in (totals, counts)
        )
        means = total / np.maximum(count, 1)
        patterns.append((means @ total / period, means))  # Its gain for each unknown.
    if not patterns:
        return []
    means = max(patterns, key=lambda each: each[0])[1]
    sines = []
    for number, value in enumerate(np.fft.rfft(means)[1:].tolist(), 1):
        scale, turn = len(means) / number, cmath.phase(value) / math.tau + 0.25
        amplitude = abs(value) / len(means) * (2 if scale > 2 else 1)
        sines.append(Part(SINE, scale, -turn * scale, amplitude))
    return [sine for sine in sines if all(are_apart(sine, wave, grid.span) for wave in fit.waves)]


def is_coarse(fit: JointFit, part: Part) -> bool:
    """A square or a sawtooth of few samples. Its edges are vague, and harmonics can draw it."""
    is_edged = fit.grid.is_periodic[part.basis] and SINE < part.basis < RAMP
    return is_edged and part.scale < 2 * MOST_HARMONIC + 1


def coarse_among_harmonics(fit: JointFit) -> list[Part]:
    """The coarse waves, if any of them needs harmonics beside it."""
    is_mixed = any(
        harmonic(one, other, fit.grid.span) and (is_coarse(fit, one) or is_coarse(fit, other))
        for one, other in itertools.permutations(fit.waves, 2)
    )
    return [part for part in fit.waves if is_mixed and is_coarse(fit, part)]


def is_slow(fit: JointFit, part: Part) -> bool:
    cycles = SURE_CYCLES + CYCLES_A_BEND * len(fit.bends)
    return fit.grid.is_periodic[part.basis] and part.scale * cycles > fit.grid.span


def doubtful_cycles(fit: JointFit) -> list[Part]:
    """Slow waves that may only round off the ramps' corners, or help them along."""
    span, slow = fit.grid.span, [part for part in fit.parts if is_slow(fit, part)]
    bending = sum(abs(part.amplitude) / part.scale for part in fit.bends)
    has_help = len(slow) > 1 or fit.bends or any(part.basis == BUMP for part in fit.parts)

    def is_doubtful(wave: Part) -> bool:
        if 4 * math.pi * abs(wave.amplitude) / wave.scale < bending:
            return True
        has_harmonic = any(p.basis == SINE and harmonic(p, wave, span) for p in fit.parts)
        return bool(has_help) and 2 * wave.scale > span and not has_harmonic

    return list(filter(is_doubtful, slow))
