"""Terms at uneven times, solved together: amplitudes, and the geometry of the smooth ones.

Terms that share a signal are far from independent, a ramp and its line least of all. So each step
here is a Gauss-Newton step for all of them, and a new term is judged by what it adds to the rest.
"""

import copy
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import BUMP, RAMP, SINE
from strokewise.signals.timed.grid import Grid

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Column = tuple[int, int, float, float]  # A kind, a basis, a scale and a shift.

ONE, RESIDUAL, VALUE, SLOPE, STRETCH = range(5)  # The kernels' kinds of column.
_ALWAYS: list[Column] = [(RESIDUAL, 0, 1, 0), (ONE, 0, 1, 0)]
# Added to the diagonal, as a share of it. The products are sums of floats, and no more exact.
DAMPING = 3e-7
# The same for a sine, as a share of the samples. At two samples a period, one phase is unseen.
SINE_DAMPING = 1e-3
# A step that would remove less than this many times one sample's squared error is not taken.
NEGLIGIBLE = 0.3
# In periods, or in a bump's scales. The linear model holds no further.
LONGEST_STEP = 0.5
# How often a step that fails is shortened, and how many follow a change of the terms.
HALVINGS, STEPS = 3, 3
# Its diagonal times this keeps an unknown still.
HELD = 1e6


@dataclass(frozen=True)
class Part:
    """A term, in the grid's units."""

    basis: int
    scale: float
    shift: float
    amplitude: float = 0
    fixed: bool = False
    """Its scale and shift stay, as those of a line do."""
    cycle: int | None = None
    """The place of the term whose period it shares, and divides by `harmonic`."""
    harmonic: int = 1

    @property
    def columns(self) -> list[Column]:
        kinds = 1 if self.fixed else {SINE: 3, BUMP: 3, RAMP: 2}.get(self.basis, 1)
        return [(VALUE + kind, self.basis, self.scale, self.shift) for kind in range(kinds)]


class Addition(NamedTuple):
    part: Part
    gain: float
    columns: list[Column]
    weights: NDArray[Any]  # The change in the fit, with all the other terms giving way.


class _System(NamedTuple):
    """The normal equations, for the offset and then each term's columns."""

    columns: list[Column]
    starts: list[int]  # Of each term's columns.
    inverse: NDArray[Any]
    step: Doubles
    gain: float  # What the step should remove.


@functools.cache
def _triangle(size: int) -> NDArray[np.int32]:
    return np.transpose(np.triu_indices(size)).astype(np.int32)


class JointFit:
    """Immutable, so that a change can be tried and thrown away."""

    def __init__(
        self, grid: Grid, values: Floats, parts: Sequence[Part] = (), offset: float = 0
    ) -> None:
        self.grid, self.values, self.parts = grid, values, tuple(parts)
        columns = [_ALWAYS[1], *(part.columns[0] for part in parts)]
        weights = [offset, *(part.amplitude for part in parts)]
        self.residual = values - grid.series.combine(np.array(columns), np.array(weights))
        mean = float(self.residual.mean(dtype=np.float64))
        self.residual -= np.float32(mean)
        self.offset = offset + mean
        self.error = squared(self.residual)

    @property
    def bends(self) -> list[Part]:
        return [part for part in self.parts if part.basis == RAMP and not part.fixed]

    @property
    def waves(self) -> list[Part]:
        return [part for part in self.parts if self.grid.is_periodic[part.basis]]

    def with_parts(self, parts: Sequence[Part]) -> "JointFit":
        return JointFit(self.grid, self.values, parts, self.offset)

    def refined(self, steps: int) -> "JointFit":
        fit = self
        for _ in range(steps):
            least = NEGLIGIBLE * fit.error / len(self.values) + self.grid.rounding / 100
            if fit._system.gain <= least:
                break
            tries = (fit._stepped(0.4**halving) for halving in range(HALVINGS))
            if (better := next((each for each in tries if each.error < fit.error), None)) is None:
                break
            fit = better
        return fit

    def solved(self) -> "JointFit":
        """With the best amplitudes for the terms as they lie."""
        held = self.with_parts([replace(part, fixed=True) for part in self.parts])._stepped(1)
        fit = copy.copy(held)
        fit.parts = tuple(
            replace(part, amplitude=new.amplitude)
            for part, new in zip(self.parts, held.parts, strict=True)
        )
        return fit

    @functools.cached_property
    def _system(self) -> _System:
        columns = _ALWAYS + [column for part in self.parts for column in part.columns]
        pairs = _triangle(len(columns))
        products = np.empty((len(columns),) * 2)
        found = self.grid.series.products(np.array(columns), pairs, self.residual)
        products[pairs[:, 0], pairs[:, 1]] = products[pairs[:, 1], pairs[:, 0]] = found
        gram, pull = self._damped(products[1:, 1:], columns[1:]), products[0, 1:]
        starts = np.cumsum([1] + [len(part.columns) for part in self.parts]).tolist()
        ties = self._ties(starts)
        inverse = _inverse(gram, ties)
        # An unknown that presses on its bound is held there, or it would spoil the others' steps.
        if held := list(self._pressing(starts, (inverse @ pull).tolist())):
            gram[held, held] *= HELD
            inverse = _inverse(gram, ties)
        step = inverse @ pull
        return _System(columns[1:], starts, inverse, step, float(step @ pull))

    def _damped(self, gram: Doubles, columns: Sequence[Column]) -> Doubles:
        of_sines = np.array([kind != ONE and basis == SINE for kind, basis, _, _ in columns])
        floor = np.where(of_sines, SINE_DAMPING * len(self.values), 1e-9)
        return gram + np.diag(DAMPING * gram.diagonal() + floor)

    def _pressing(self, starts: list[int], step: list[float]) -> Iterator[int]:
        grid = self.grid
        for start, part in zip(starts, self.parts, strict=False):
            bounded = {
                SINE: [(2, part.scale, grid.periods)],
                RAMP: [(1, part.shift, grid.bends)],
                BUMP: [(1, part.shift, (0, grid.span)), (2, part.scale, grid.widths)],
            }
            for place, value, (low, high) in () if part.fixed else bounded.get(part.basis, ()):
                falls = step[start + place] * part.amplitude > 0
                if value <= low if falls else value >= high:
                    yield start + place

    def _ties(self, starts: list[int]) -> Doubles | None:
        """From the free unknowns to all of them. A harmonic stretches as its cycle does."""
        if all(part.cycle is None for part in self.parts):
            return None
        ties, free = np.eye(starts[-1]), np.ones(starts[-1], bool)
        for start, part in zip(starts, self.parts, strict=False):
            if part.cycle is not None and not part.fixed:
                free[start + 2], leader = False, self.parts[part.cycle]
                if leader.basis == SINE:
                    share = part.harmonic * part.amplitude / (leader.amplitude or 1e-9)
                    ties[start + 2, starts[part.cycle] + 2] = share
        return ties[:, free]

    def _stepped(self, share: float) -> "JointFit":
        _, starts, _, step, _ = self._system
        changes = (share * step).tolist()
        parts = list(map(self._moved, self.parts, _pieces(changes, starts)))
        for place, part in enumerate(parts):
            if part.cycle is not None:
                parts[place] = self.with_period(part, parts[part.cycle].scale / part.harmonic)
        return JointFit(self.grid, self.values, parts, self.offset + changes[0])

    def _moved(self, part: Part, changes: list[float]) -> Part:
        amplitude, grid = part.amplitude + changes[0], self.grid
        if len(changes) == 1 or not amplitude:
            return replace(part, amplitude=amplitude)
        if part.basis == SINE:  # Amplitude and phase together are linear, so that step is exact.
            turn = math.atan2(2 * math.pi * changes[1], amplitude) / (2 * math.pi)
            amplitude = math.hypot(amplitude, 2 * math.pi * changes[1])
            part = replace(part, amplitude=amplitude, shift=part.shift - turn * part.scale)
            cycles = grid.span / part.scale + _limited(changes[2] / amplitude)
            return self.with_period(part, _within(grid.span / max(cycles, 1e-3), grid.periods))
        shift = part.shift - part.scale * _limited(changes[1] / amplitude)
        if part.basis == RAMP:
            return replace(part, amplitude=amplitude, shift=_within(shift, grid.bends))
        scale = _within(part.scale * math.exp(-_limited(changes[2] / amplitude)), grid.widths)
        return replace(part, amplitude=amplitude, scale=scale, shift=_within(shift, (0, grid.span)))

    def with_period(self, part: Part, period: float) -> Part:
        """Its phase in the middle of the data stays."""
        middle = self.grid.span / 2
        shift = middle + (part.shift - middle) * period / part.scale
        return replace(part, scale=period, shift=shift)

    def additions(self, parts: Sequence[Part]) -> Iterator[Addition]:
        """What each would do if it were added. A new ramp's shift is taken as it is."""
        known, _, inverse, step, _ = self._system
        owns = [part.columns[: 1 if part.basis == RAMP else 3] for part in parts]
        columns, pairs = [*known, _ALWAYS[0]], []
        for own in owns:
            mine = range(len(columns), len(columns) + len(own))
            pairs += [(i, j) for i in mine for j in (*range(len(known) + 1), *mine)]
            columns += own
        places = np.array(pairs, np.int32).reshape(-1, 2)
        products = self.grid.series.products(np.array(columns), places, self.residual)
        for part, own in zip(parts, owns, strict=True):
            size = len(own) * (len(known) + 1 + len(own))
            block, products = products[:size].reshape(len(own), -1), products[size:]
            cross, gram = block[:, : len(known)], block[:, len(known) + 1 :]
            giving_way = inverse @ cross.T
            left = self._damped(gram, own) - cross @ giving_way
            if left[0, 0] <= 10 * DAMPING * gram[0, 0]:  # The others can already make it.
                continue
            pull = block[:, len(known)] - cross @ step
            weights = np.linalg.solve(left, pull)
            changes = np.concatenate([step - giving_way @ weights, weights])
            yield Addition(part, float(weights @ pull), known + own, changes)

    def residual_with(self, addition: Addition) -> Floats:
        change = self.grid.series.combine(np.array(addition.columns), addition.weights)
        return self.residual - change

    def plus(self, addition: Addition) -> "JointFit":
        starts, changes = self._system.starts, addition.weights.tolist()
        parts = list(map(self._moved, [*self.parts, addition.part], _pieces(changes, starts)))
        fit = JointFit(self.grid, self.values, parts, self.offset + changes[0])
        if fit.error < self.error - addition.gain / 2:
            return fit
        return self.with_parts([*self.parts, addition.part]).solved()  # The step went too far.

    def removal(self, place: int) -> Addition:
        """What taking that term out would do. Its gain is the error that would come back."""
        columns, starts, inverse, _, _ = self._system
        own = slice(starts[place], starts[place + 1])
        wanted = np.zeros(own.stop - own.start)
        wanted[0] = -self.parts[place].amplitude
        forces = np.linalg.solve(inverse[own, own], wanted)
        weights = inverse[:, own] @ forces
        return Addition(self.parts[place], float(forces @ wanted), columns, weights)

    def weakest(self, count: int, sparsity: float) -> int | None:
        """The place of the term to drop, if there are too many or it is not worth its cost."""
        losses = [self.removal(place).gain for place in range(len(self.parts))]
        if losses and (len(losses) > count or min(losses) < sparsity * self.error / len(losses)):
            return losses.index(min(losses))
        return None

    def without(self, place: int) -> "JointFit":
        return self.with_parts(self.parts[:place] + self.parts[place + 1 :]).solved()


def _pieces(changes: list[float], starts: list[int]) -> list[list[float]]:
    return [changes[start:end] for start, end in itertools.pairwise([*starts, len(changes)])]


def _inverse(gram: Doubles, ties: Doubles | None) -> NDArray[Any]:
    if ties is None:
        return np.linalg.inv(gram)
    return np.asarray(ties @ np.linalg.inv(ties.T @ gram @ ties) @ ties.T)


def squared(values: Floats) -> float:
    return float(np.square(values).sum(dtype=np.float64))


def _limited(step: float) -> float:
    return _within(step, (-LONGEST_STEP, LONGEST_STEP))


def _within(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])
