"""Whether a term is more than noise, where noise may carry on from one sample to the next."""

import math

from strokewise.bases.waves import RAMP
from strokewise.signals.timed.cycles import cycle_of
from strokewise.signals.timed.joint import Addition, Floats, JointFit, squared

# What twice the log of the likelihood ratio must pass. Noise passes each about once in a thousand
# tries. A term that was searched for must also pass twice the log of the number of samples.
SEARCHED, LINE, HARMONIC, OWN_PERIOD = 13, 11, 20, 11
# A term stays while it has this share of that, so that none comes and goes for ever.
STAYING = 0.8
# Noise that is more like its last sample than this is a trend, for ramps to follow.
TREND_MEMORY = 0.85


def is_worth_adding(fit: JointFit, addition: Addition) -> bool:
    found = _evidence(fit, fit.residual, fit.residual_with(addition), addition)
    return found > _needed(fit, addition)


def is_worth_keeping(fit: JointFit, removal: Addition) -> bool:
    found = _evidence(fit, fit.residual_with(removal), fit.residual, removal)
    return found >= STAYING * _needed(fit, removal)


def is_clearly_better(fit: JointFit, other: JointFit, needed: float) -> bool:
    return _log_ratio(other.residual, fit.residual, len(fit.values), fit.grid.rounding, 1) >= needed


def are_worth_adding(fit: JointFit, grown: JointFit) -> bool:
    """For the sines of a season, each with an amplitude and a phase."""
    added = 2 * (len(grown.parts) - len(fit.parts))
    free = len(fit.values) - 1 - 2 * len(grown.parts)
    needed = added + math.sqrt(2 * added * SEARCHED) + SEARCHED  # A bound on chi-square's tail.
    return _log_ratio(fit.residual, grown.residual, free, fit.grid.rounding, 1) > needed


def searched(fit: JointFit) -> float:
    return SEARCHED + 2 * math.log(len(fit.values))


def _needed(fit: JointFit, change: Addition) -> float:
    if change.part.fixed:
        return LINE
    return min(HARMONIC, searched(fit)) if cycle_of(change.part, fit) else searched(fit)


def _evidence(fit: JointFit, before: Floats, after: Floats, change: Addition) -> float:
    free = max(len(before) - len(change.columns), 0)
    most_memory = TREND_MEMORY if change.part.basis == RAMP else 1
    return _log_ratio(before, after, free, fit.grid.rounding, most_memory)


def _log_ratio(before: Floats, after: Floats, free: int, floor: float, most_memory: float) -> float:
    (new_before, _), (new_after, memory) = surprise(before), surprise(after)
    memory = min(memory, most_memory)
    # An edge that is a little out adds surprises, however much error its term removes. So that
    # error counts too, over the fewest independent samples that such noise could have.
    independent = free * (1 - memory) / (1 + memory)
    of_surprise = free * math.log((new_before + floor) / (new_after + floor))
    of_error = independent * math.log((squared(before) + floor) / (squared(after) + floor))
    return max(of_surprise, of_error)


def surprise(residual: Floats) -> tuple[float, float]:
    """The squared error that the sample before does not predict, and the correlation with it."""
    total, ends = squared(residual), float(residual[0]) ** 2 + float(residual[-1]) ** 2
    if not total:
        return 0, 0
    # From the differences, since a correlation near 1 would be lost in rounding.
    change = min((squared(residual[1:] - residual[:-1]) + ends) / (2 * total), 1)
    return total * change * (2 - change), 1 - change
