"""Step 3 with times: passes that add a term only while it is more than noise."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from strokewise.bases.waves import BUMP, RAMP, SINE
from strokewise.signals.choices import Choices
from strokewise.signals.passes import Effort
from strokewise.signals.timed import cycles, evidence, trend
from strokewise.signals.timed.candidates import Candidates
from strokewise.signals.timed.grid import Grid
from strokewise.signals.timed.joint import STEPS, Addition, Floats, JointFit, Part

LAST_STEPS = 20  # A forecast needs its periods to have converged.
# How many of each basis are tested in a pass, and how many passes in a row may come to nothing.
TESTED, MOST_FAILURES = 2, 2
# A wave with edges must gain more than a sine to be believed, so its gain counts by this share.
EDGED_WORTH = 0.9
# Another bend is preferred to a slow wave or a bump if it gains this share of what they do.
BEND_WORTH = 0.6
# Terms that describe may leave this many times the squared error of terms that cancel.
AS_GOOD = 1.2
# With more of a correlation between neighbours, slow noise can hide a quick cycle from the anchors.
SLOW_NOISE = 0.3

Test = Callable[[Part], bool]


class Passes:
    def __init__(self, grid: Grid, choices: Choices, effort: Effort, seed: int, count: int) -> None:
        self._grid, self._candidates = grid, Candidates(grid, choices, effort, seed)
        self._has_sines, self._has_ramps = SINE in choices.allowed, RAMP in choices.allowed
        self._count, self._most = count, count + 1 + self._has_ramps + effort.surplus

    def run(self, values: Floats, sparsity: float) -> JointFit:
        # A trend and a slow cycle can each hide the other, so the line is on trial from the start.
        first = [trend.line(self._grid)] * self._has_ramps
        fit = self._grown(JointFit(self._grid, values, first).solved(), lambda _: False)
        if self._has_sines and (coarse := cycles.coarse_among_harmonics(fit)):
            fit = self._in_place_of(coarse, fit, functools.partial(cycles.is_coarse, fit))
        if self._has_ramps and (doubtful := cycles.doubtful_cycles(fit)):
            fit = self._in_place_of(doubtful, fit, functools.partial(cycles.is_slow, fit))
        fit = _pruned(self._candidates.swept(fit).refined(LAST_STEPS), quickly=False)
        while (place := fit.weakest(self._count, sparsity)) is not None:
            fit = fit.without(place).refined(STEPS)
        return _tied(fit).refined(LAST_STEPS)

    def _grown(self, fit: JointFit, is_barred: Test) -> JointFit:
        failed: list[Part] = []  # What promised more than it gave, since the last success.

        def is_out(part: Part) -> bool:
            return is_barred(part) or any(self._is_alike(part, other) for other in failed)

        for _ in range(3 * self._most):  # A pass may also take terms away.
            if len(fit.parts) >= self._most or len(failed) > MOST_FAILURES:
                break
            if (addition := self._next(fit, is_out)) is None:
                if (seasonal := self._with_season(fit)).error >= fit.error:
                    break
                fit = seasonal
                continue
            grown = _pruned(self._candidates.swept(self._with(fit, addition)), quickly=True)
            if grown.error < fit.error - addition.gain / 4 and not cycles.has_beats(grown):
                fit, failed = grown, []
            else:
                failed.append(addition.part)
        return fit

    def _with(self, fit: JointFit, addition: Addition) -> JointFit:
        """With that term, or with the bends that it would mimic."""
        grown = fit.plus(addition).refined(STEPS)
        if not self._has_ramps:
            return grown
        if addition.part.basis == BUMP or cycles.is_slow(fit, addition.part):
            enough = fit.error - BEND_WORTH * (fit.error - grown.error)
            grown = next((each for each in trend.splits(fit) if each.error < enough), grown)
        return trend.straightened(grown)

    def _with_season(self, fit: JointFit) -> JointFit:
        """Each harmonic of a sharp season passes for noise beside the rest, so try them all."""
        if not (self._has_sines and (sines := cycles.likeliest_season(fit))):
            return fit
        grown = fit.with_parts([*fit.parts, *sines]).solved()
        if not evidence.are_worth_adding(fit, grown):
            return fit
        return _pruned(grown.refined(2 * STEPS), quickly=True)

    def _is_alike(self, part: Part, other: Part) -> bool:
        is_near = abs(part.shift - other.shift) < min(part.scale, self._grid.span / 20)
        return (
            part.basis == other.basis
            and math.isclose(part.scale, other.scale, rel_tol=0.1)
            and (is_near or self._grid.is_periodic[part.basis])
        )

    def _in_place_of(self, suspects: list[Part], fit: JointFit, is_barred: Test) -> JointFit:
        """Other terms for ones that may fit by chance, if those do about as well."""
        rest = fit.with_parts([part for part in fit.parts if part not in suspects])
        other = self._grown(rest.solved().refined(STEPS), is_barred)
        if other.error < AS_GOOD * fit.error:
            return other
        needed = evidence.searched(fit)
        return fit if evidence.is_clearly_better(fit, other, needed) else other

    def _next(self, fit: JointFit, is_barred: Test) -> Addition | None:
        def proposed(shown: Floats) -> list[Part]:
            return [part for part in self._candidates.proposed(fit, shown) if not is_barred(part)]

        if fit.error <= self._grid.rounding:
            return None
        found = self._best(fit, proposed(fit.residual))
        if found is None and (memory := evidence.surprise(fit.residual)[1]) > SLOW_NOISE:
            quick = fit.residual - np.float32(memory) * np.roll(fit.residual, 1)
            found = self._best(fit, [part for part in proposed(quick) if part.basis == SINE])
        return found

    def _best(self, fit: JointFit, parts: list[Part]) -> Addition | None:
        def worth(addition: Addition) -> float:
            basis = addition.part.basis
            is_edged = self._grid.is_periodic[basis] and basis != SINE
            return addition.gain * (EDGED_WORTH if is_edged else 1)

        tested: list[int] = []
        for addition in sorted(fit.additions(parts), key=worth, reverse=True):
            if tested.count(addition.part.basis) < TESTED:
                if evidence.is_worth_adding(fit, addition):
                    return addition
                tested.append(addition.part.basis)
        return None


def _pruned(fit: JointFit, quickly: bool) -> JointFit:
    """Drops the terms that later ones have made needless. If `quickly`, it tests the weakest."""
    while True:
        places = [place for place, part in enumerate(fit.parts) if not (quickly and part.fixed)]
        removals = sorted(((fit.removal(p), p) for p in places), key=lambda each: each[0].gain)
        for removal, place in removals[: 1 if quickly else None]:
            if not evidence.is_worth_keeping(fit, removal):
                fit = fit.without(place).refined(STEPS)
                break
        else:
            return fit


def _tied(fit: JointFit) -> JointFit:
    """Gives harmonics their cycle's period, unless the data says that they differ."""
    for place in sorted(range(len(fit.parts)), key=lambda place: -fit.parts[place].scale):
        if found := cycles.cycle_of(fit.parts[place], fit):
            (cycle, harmonic), parts = found, list(fit.parts)
            part = fit.with_period(parts[place], parts[cycle].scale / harmonic)
            parts[place] = replace(part, cycle=cycle, harmonic=harmonic)
            tied = fit.with_parts(parts).refined(STEPS)
            if not evidence.is_clearly_better(fit, tied, evidence.OWN_PERIOD):
                fit = tied
    return fit
