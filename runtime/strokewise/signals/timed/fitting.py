"""Fits and refits signals that have times, and perhaps gaps."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.waves import PULSE, RAMP, SINE, WAVES, natives
from strokewise.signals.choices import Choices
from strokewise.signals.decomposition import Decomposition
from strokewise.signals.passes import EFFORTS, SignalSettings
from strokewise.signals.signals import check_size, normalise, with_gaps
from strokewise.signals.timed.grid import Grid
from strokewise.signals.timed.joint import STEPS, JointFit, Part
from strokewise.signals.timed.passes import Passes
from strokewise.signals.times import Times, to_times
from strokewise.support.errors import OptionError, SignalError
from strokewise.support.limits import MAX_TIMED_TERMS
from strokewise.support.log import logger
from strokewise.support.threads import Pool

# Scales and shifts are rounded, but move no term by more than about this share of its scale.
PRECISION = 1e-5


def fit_series(
    signals: Any, given: Any, settings: SignalSettings, pool: Pool
) -> list[Decomposition]:
    rows, times = with_gaps(signals), to_times(given)
    if times.values.shape not in (rows.shape, rows.shape[1:]):
        raise SignalError(
            f"times have the shape {times.values.shape}, and signals {rows.shape[1]:,} samples"
        )
    if settings.effort == "raw" or settings.passes is not None:
        raise OptionError(
            "with times, terms are added one by one, so there is no raw and no passes"
        )
    if settings.count > MAX_TIMED_TERMS:
        raise OptionError(f"with times, count can be at most {MAX_TIMED_TERMS}")
    check_size(settings.count, rows.shape[1])
    choices = Choices(settings.bases or WAVES, settings.count)
    effort = EFFORTS[settings.effort]
    times.values.flags.writeable = False

    def fit(index: int) -> Decomposition:
        own = times._replace(values=np.broadcast_to(times.values, rows.shape)[index])
        samples = _Samples(rows[index], own, index)
        found = Decomposition(rows.shape[1], 0, np.zeros((0, 4)), None, (), *own)
        if len(samples.times) > 1:
            grid = Grid(samples.times, choices.scored_on, RAMP in choices.allowed)
            if grid.coarseness > 2:
                logger.warning(
                    "the times come in bursts, or one lies far from the rest, so no period under "
                    f"{2 * grid.coarseness:,.0f} of their usual steps can be found"
                )
            passes = Passes(grid, choices, effort, settings.seed, settings.count)
            table = _table(passes.run(samples.scaled, settings.sparsity), samples.times)
            found = choices.with_real(dataclasses.replace(found, table=table))
        return samples.refitted(found, 0)

    return list(pool.map(fit, range(len(rows))))


def refit_series(
    decomposition: Decomposition, rows: NDArray[Any], index: int, sparsity: float
) -> Decomposition:
    return _Samples(rows[index], decomposition.timeline, index).refitted(decomposition, sparsity)


class _Samples:
    """Those that are not gaps, in the order of their times."""

    def __init__(self, signal: NDArray[Any], times: Times, index: int) -> None:
        present = ~np.isnan(signal)
        if not present.any():
            raise SignalError(f"signal {index} is all gaps")
        normalised = normalise(np.where(present, signal, signal[present][0])[None], index)
        order = np.flatnonzero(present)[np.argsort(times.values[present], kind="stable")]
        self.times, self.values = times.values[order], signal[order].astype(np.float64)
        if len(repeated := np.flatnonzero(np.diff(self.times) == 0)):
            raise SignalError(
                f"the time {times.shown(self.times[repeated[0]])} is repeated; should its "
                "values be averaged or added? Combine them first"
            )
        self.scaled, self._scale = normalised.values[0, order], float(normalised.scales[0])

    def refitted(self, decomposition: Decomposition, sparsity: float) -> Decomposition:
        """Step 5: the amplitudes, the offset and the error, for the terms exactly as they are."""
        table = decomposition.table[: len(decomposition) * (len(self.times) > 1)]
        if len(table):
            grid = Grid(self.times, natives(decomposition.bases), False)
            parts = [self._part(grid, *row[:3]) for row in table.tolist()]
            fit = JointFit(grid, self.scaled, parts).solved().refined(STEPS)
            kept = list(range(len(parts)))
            while (place := fit.weakest(len(parts), sparsity)) is not None:
                fit = fit.without(place).refined(STEPS)
                del kept[place]
            table = table[kept]
            table[:, 3] = [self._scale * part.amplitude for part in fit.parts]
            is_ramp = table[:, 0] == RAMP
            table[is_ramp, 3] *= table[is_ramp, 1] / (grid.span * grid.step)
        refitted = dataclasses.replace(decomposition, table=table, offset=0)
        residual = (self.values - refitted.evaluate(self.times)) / self._scale
        offset = float(np.median(residual))  # First, so that a constant is kept to the last digit.
        mean = float((residual - offset).mean())
        error = self._scale * float(residual.std())
        return dataclasses.replace(refitted, offset=self._scale * (offset + mean), error=error)

    @staticmethod
    def _part(grid: Grid, basis: float, scale: float, shift: float) -> Part:
        scale, shift = scale / grid.step, (shift - grid.first) / grid.step
        if basis == PULSE:  # Its edges are on samples, and rounding must not move them past.
            shift -= 1e-6
        return Part(int(basis), grid.span if basis == RAMP else scale, shift, fixed=True)


def _table(fit: JointFit, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """In the data's units and in readable numbers. Ramps come first, and then the strongest."""
    grid, rows = fit.grid, []
    span = grid.span * grid.step

    def period(part: Part) -> float:  # Its rounding adds up over the cycles.
        scale = part.scale * grid.step
        return _rounded(scale, scale * min(scale / span, 1))

    def edge(place: float) -> float:
        """The time of the first sample from there on, unless it lies outside them all."""
        index = int(np.searchsorted(grid.times, place))
        if place < -1 or index == len(times):
            return _rounded(grid.first + (place + 0.5 * (place > 0)) * grid.step, grid.step)
        return float(times[index])

    def rank(part: Part) -> tuple[bool, float]:
        return part.basis != RAMP, part.shift if part.basis == RAMP else -abs(part.amplitude)

    for part in sorted(fit.parts, key=rank):
        scale, shift = part.scale * grid.step, grid.first + part.shift * grid.step
        if part.basis == PULSE:
            shift = edge(part.shift)
            scale = edge(part.shift + part.scale) - shift
        elif part.basis == RAMP:  # Its amplitude is then a slope.
            scale, shift = 1, _rounded(shift, span)
        elif grid.is_periodic[part.basis]:
            scale = period(part if part.cycle is None else fit.parts[part.cycle]) / part.harmonic
            part = fit.with_period(part, scale / grid.step)
            turn = 0.5 * (part.basis == SINE and part.amplitude < 0)
            shift = _rounded(grid.first + (part.shift / part.scale + turn) % 1 * scale, scale)
        else:
            scale, shift = _rounded(scale, scale), _rounded(shift, scale)
        rows.append((part.basis, scale, shift, 0))
    return np.array(rows, np.float64).reshape(-1, 4)


def _rounded(value: float, unit: float) -> float:
    return round(value, -math.floor(math.log10(PRECISION * unit)))
