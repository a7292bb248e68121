"""Step 2 with times: the controllers' proposals, as terms that such data could show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from strokewise.bases.waves import BUMP, PULSE, RAMP, SINE
from strokewise.signals.choices import Choices
from strokewise.signals.passes import PLACING_STEP, Effort
from strokewise.signals.timed.cycles import MOST_HARMONIC, are_apart, cycle_of
from strokewise.signals.timed.grid import Grid
from strokewise.signals.timed.joint import RESIDUAL, Floats, JointFit, Part

# In steps. With fewer, an edge cannot be told from a sine.
SHORTEST_EDGED_PERIOD = 5
# Between samples an edge has no slope to follow, so it is searched for at several sizes of step.
EDGE_STEPS = (0.05, 0.015, 0.004)
# Beyond the effort's own. A term is added only once here, so it must be nearly right by then.
EXTRA_RIVALS, EXTRA_PLACING_TRIALS, EXTRA_SWEEP_TRIALS = 2, 5, 2


class Candidates:
    def __init__(self, grid: Grid, choices: Choices, effort: Effort, seed: int) -> None:
        self._grid, self._choices, self._effort = grid, choices, effort
        self._rng, self._seed = np.random.default_rng(seed), seed

    def proposed(self, fit: JointFit, shown: Floats) -> list[Part]:
        """`shown` is what the controllers see in place of the fit's residual."""
        grid, effort = self._grid, self._effort
        bases, params = self._choices.propose(grid.anchors(shown), self._rng)
        parts = [Part(basis, *each) for basis, each in zip(bases, params[0].tolist(), strict=True)]
        ramps = [replace(part, scale=grid.span) for part in parts if part.basis == RAMP]
        # With few cycles, a peak of the spectrum is only roughly right, and may lie past the limit.
        sines = [replace(p, scale=min(p.scale, grid.periods[1])) for p in parts if p.basis == SINE]
        others = [part for part in parts if part.basis not in (RAMP, SINE)]
        sines, ramps, others = (
            [part for part in each if self._is_allowed(part, fit.parts)]
            for each in ([*sines, *self._harmonics(fit)], ramps, others)
        )
        others = self._polished(others, fit.residual, 0, 0)
        best_of_each = {part.basis: part for part in reversed(others)}.values()
        others = list(dict.fromkeys([*best_of_each, *others[: effort.rivals]]))
        trials = effort.placing_trials + EXTRA_PLACING_TRIALS
        others = self._polished(others, fit.residual, trials, PLACING_STEP)
        others += [step for part in others if part.basis == PULSE for step in self._steps(part)]
        others = [self._held(part) for part in others if self._is_allowed(part, fit.parts)]
        return self._strongest(sines, fit.residual, effort.rivals + EXTRA_RIVALS) + ramps + others

    def swept(self, fit: JointFit) -> JointFit:
        """Polishes the terms that have edges, which least squares cannot move."""
        parts, residual = list(fit.parts), fit.residual
        trials = self._effort.sweep_trials + EXTRA_SWEEP_TRIALS
        for place, part in enumerate(fit.parts):
            if part.basis in (SINE, BUMP, RAMP):
                continue
            alone, moved = residual + self._drawn(part), [part]
            centred = alone - alone.mean()
            for step in EDGE_STEPS:
                moved = self._polished(moved, centred, trials, step)
            if moved and self._is_allowed(moved[0], parts[:place] + parts[place + 1 :]):
                parts[place] = self._held(moved[0])
                residual = alone - self._drawn(parts[place])
        if tuple(parts) == fit.parts:
            return fit
        return min(fit, fit.with_parts(parts).solved().refined(1), key=lambda each: each.error)

    def _drawn(self, part: Part) -> Floats:
        return self._grid.series.combine(np.array(part.columns[:1]), np.array([part.amplitude]))

    def _harmonics(self, fit: JointFit) -> Iterator[Part]:
        for part in fit.parts if SINE in self._choices.allowed else ():
            if self._grid.is_periodic[part.basis] and cycle_of(part, fit) is None:
                yield from (Part(SINE, part.scale / n, 0) for n in range(2, MOST_HARMONIC + 1))

    def _strongest(self, sines: list[Part], residual: Floats, count: int) -> list[Part]:
        """Whatever their phases."""
        columns = [(RESIDUAL, 0, 1.0, 0.0), *(c for part in sines for c in part.columns[:2])]
        pairs = np.arange(1, len(columns))[:, None] * [0, 1]
        pulls = self._grid.series.products(np.array(columns), pairs, residual).reshape(-1, 2)
        powers = np.hypot(pulls[:, 0], pulls[:, 1] / (2 * np.pi))
        return [sines[place] for place in np.argsort(-powers, kind="stable")[:count]]

    def _polished(
        self, parts: list[Part], residual: Floats, trials: int, step: float
    ) -> list[Part]:
        """Those that gain anything, with the best first."""
        rows = np.array([(part.basis, part.scale, part.shift) for part in parts]).reshape(-1, 3)
        found = self._grid.series.polish(rows, residual, trials, step, self._seed).tolist()
        ranked = sorted(zip(parts, found, strict=True), key=lambda pair: -pair[1][3])
        return [replace(p, scale=row[1], shift=row[2]) for p, row in ranked if row[3] > 0]

    def _steps(self, pulse: Part) -> Iterator[Part]:
        """A line takes up much of a change of level, and leaves only a pulse beside it."""
        for edge in (pulse.shift, pulse.shift + pulse.scale):
            if self._grid.bends[0] < edge < self._grid.bends[1]:
                yield Part(PULSE, edge + self._grid.span, -self._grid.span)

    def _held(self, part: Part) -> Part:
        """A level that holds at an end of the data goes on past it, as a pulse that came before."""
        (first, last), end, span = self._grid.bends, part.shift + part.scale, self._grid.span
        if part.basis == PULSE and end > span and part.shift < last:
            return Part(PULSE, part.shift + span, -span, -part.amplitude)
        if part.basis == PULSE and part.shift < 0 and end > first:
            return replace(part, scale=end + span, shift=-span)
        return part

    def _is_allowed(self, part: Part, others: Sequence[Part]) -> bool:
        grid = self._grid
        if part.basis == RAMP:
            return grid.bends[0] <= part.shift <= grid.bends[1]
        if part.basis == BUMP:
            return grid.widths[0] <= part.scale <= grid.widths[1] and 0 <= part.shift <= grid.span
        if not grid.is_periodic[part.basis]:
            return part.scale > 0
        shortest = grid.periods[0] if part.basis == SINE else SHORTEST_EDGED_PERIOD
        return shortest <= part.scale <= grid.periods[1] and all(
            are_apart(part, other, grid.span) for other in others if grid.is_periodic[other.basis]
        )
