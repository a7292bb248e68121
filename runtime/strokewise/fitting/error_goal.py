"""The search for the fewest commands that reach `target_error`."""

import math
from dataclasses import replace

import numpy as np

from strokewise.backends import render
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.attempts import Attempt, Attempts, first, may_carry_on
from strokewise.fitting.extraction import measured
from strokewise.fitting.settings import Context
from strokewise.images.target import Target

# The first attempt costs little and shows the slope. Most searches end after about four.
FIRST_COUNT, MOST_ATTEMPTS = 32, 6
# On photos, the error falls about as this power of the count.
USUAL_POWER = -0.19
# The search ends once it knows the fewest commands to within this share.
CLOSE_ENOUGH = 0.06
LAST_PRUNINGS = (0.03, 0.01)  # Then it prunes half of that, or failing that a little.
# It gives up when a fit leaves commands unused and lowers the error by less than this share.
WORTH_MORE = 0.02


def is_missed(error: float | None, goal: float | None) -> bool:
    return goal is not None and (error or 0) > goal


def missed(goal: float, commands: int, error: float | None) -> str:
    return f"the target error of {goal:g} was not reached: {commands:,} commands give {error:.2f}"


def search(attempts: Attempts) -> DisplayList:
    """If no attempt reaches the goal, the closest is returned."""
    target, (settings, backend, _) = attempts.target, attempts.context
    goal, least = settings.target_error or 0, settings.under
    most = max(settings.likely_count, least + 1)
    failed = least  # The largest count that fell short.
    best = closest = source = last = None
    count, power, is_stuck = least + FIRST_COUNT, USUAL_POWER, False
    done, spare = 0, int(may_carry_on(settings))  # The last attempt is then left to _pruned.
    while True:
        done += 1
        count = min(max(count, failed + 1), most if best is None else len(best) - 1)
        attempt = attempts.make(replace(settings, count=count), source)
        drawing = measured(attempt.drawing, target, backend)
        error = drawing.error or 0
        if error <= goal or best is None:  # Once one reaches the goal, later ones prune that.
            source = attempt
        if error <= goal:
            best = cut(drawing, target, attempts.context)
        else:
            failed = count
            is_stuck = closest is not None and error > (1 - WORTH_MORE) * (closest.error or 0)
            closest = min(closest or drawing, drawing, key=lambda each: each.error or 0)
        if best is None:
            if count == most or (is_stuck and 2 * len(drawing) < count):
                return closest or drawing
        elif len(best) - failed <= max(1, CLOSE_ENOUGH * failed) or done + spare >= MOST_ATTEMPTS:
            return _pruned(best, source, attempts) if spare else best
        if last and error > 0:
            power = min(max(math.log(error / last[1]) / math.log(count / last[0]), -2), -0.05)
        last = count, max(error, 1e-9)
        guess = count * min(math.pow(max(goal, 1e-9) / last[1], 1 / power), 16)
        # It aims past the guess, and further each time, so that the goal is soon on both sides.
        if best is None and 2 * len(drawing) < count:  # Only a far higher count may yet help.
            guess = max(guess, 4 * count)
        count = round(guess * (1 + CLOSE_ENOUGH / 2) ** (done if error > goal else -1))


def _pruned(best: DisplayList, source: Attempt | None, attempts: Attempts) -> DisplayList:
    """Each round of sweeps gains a little, so a count that fell short may now be enough."""
    target, (settings, backend, _) = attempts.target, attempts.context
    for share in LAST_PRUNINGS:
        count = max(min(len(best) - 1, round(len(best) * (1 - share))), settings.under + 1)
        source = attempts.make(replace(settings, count=count), source)
        fewer = measured(source.drawing, target, backend)
        if len(fewer) < len(best) and not is_missed(fewer.error, settings.target_error):
            return cut(fewer, target, attempts.context)
    return best


def cut(drawing: DisplayList, target: Target, context: Context) -> DisplayList:
    """The first commands that reach the goal, or all of them."""
    goal, least = context.settings.target_error or 0, context.settings.under
    errors = render.running_errors(drawing, target.reference)
    # Rounding to bytes adds a little, which is known at the end.
    errors = np.sqrt((errors**2 + ((drawing.error or 0) ** 2 - errors[-1] ** 2)).clip(0))
    for count in np.flatnonzero(errors[least:-1] <= goal + 0.01) + least:
        part = measured(first(drawing, int(count)), target, context.backend)
        if not is_missed(part.error, goal):
            return part
    return drawing
