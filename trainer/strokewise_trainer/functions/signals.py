"""Seeded random signals: sums of the five bases, and of waves that none of them can match."""

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import PAPER_WAVES
from strokewise.kernels import kernels

LENGTH = 500
FEWEST_TERMS, MOST_TERMS = 3, 8
# As shares of the length. They are drawn evenly on a log scale.
PERIODS, BUMP_WIDTHS, PULSE_WIDTHS = (0.02, 1.0), (0.006, 0.2), (0.01, 0.6)
CUT_SHARE = 0.3
OTHERS = ("chirp", "damped sine", "rectified sine", "clipped tangent")


def random_terms(
    bases: NDArray[np.int64], length: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """A term of amplitude 1, [..., 4], for each number of a basis."""
    widths = {"bump": BUMP_WIDTHS, "pulse": PULSE_WIDTHS}
    low, high = np.log([widths.get(name, PERIODS) for name in PAPER_WAVES]).T[:, bases]
    scales = length * np.exp(rng.uniform(low, high))
    shifts = (
        rng.uniform(0, length, bases.shape) - (bases == PAPER_WAVES.index("pulse")) * scales / 2
    )
    return np.stack([bases, scales, shifts, np.ones(bases.shape)], axis=-1)


def random_signals(
    count: int, rng: np.random.Generator, length: int = LENGTH
) -> NDArray[np.float64]:
    owners = np.repeat(np.arange(count), rng.integers(FEWEST_TERMS, MOST_TERMS + 1, count))
    kinds = rng.integers(len(PAPER_WAVES) + len(OTHERS), size=len(owners))
    own = kinds < len(PAPER_WAVES)
    terms = random_terms(np.where(own, kinds, PAPER_WAVES.index("sine")), length, rng)
    parts = np.empty((len(owners), length))
    parts[own] = kernels.evaluate(terms[own, None], np.arange(length))
    for kind, name in enumerate(OTHERS, len(PAPER_WAVES)):
        parts[kinds == kind] = _other(name, terms[kinds == kind], length, rng)

    spans = rng.uniform(0.15, 0.8, (len(parts), 1)) * length
    starts = rng.uniform(0, length - spans)
    within = (np.arange(length) >= starts) & (np.arange(length) < starts + spans)
    parts *= within | (rng.random(spans.shape) >= CUT_SHARE)
    parts *= rng.uniform(0.3, 1, spans.shape) * rng.choice([-1, 1], spans.shape)
    signals: NDArray[np.float64] = np.add.reduceat(parts, np.searchsorted(owners, np.arange(count)))
    return signals


def _other(
    name: str, terms: NDArray[np.float64], length: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    progress = np.arange(length) / length
    angles = 2 * np.pi * (np.arange(length) - terms[:, 2:3]) / terms[:, 1:2]
    amounts = rng.random((len(terms), 1))
    wave: NDArray[np.float64]
    if name == "chirp":
        wave = np.sin(angles + (2.5 * amounts - 1) * np.pi * progress**2 * length / terms[:, 1:2])
    elif name == "damped sine":
        wave = 1.5 * np.sin(angles) * np.exp(-(1 + 5 * amounts) * progress)
    elif name == "rectified sine":
        wave = 2 * np.where(amounts < 0.5, abs(np.sin(angles / 2)), np.sin(angles).clip(0))
    else:
        wave = (np.tan(angles / 2) / (1 + 4 * amounts)).clip(-1, 1)
    return wave
