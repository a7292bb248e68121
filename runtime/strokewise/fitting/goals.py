"""The search for the fewest commands that reach `target_error`."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from strokewise.backends.cpu import Backend
from strokewise.commands import render
from strokewise.drawing import Drawing
from strokewise.fitting.extraction import measured
from strokewise.images.reading import Target

FIRST_COUNT, MOST_ATTEMPTS = 32, 6
# On photos, the error falls about as this power of the count.
USUAL_POWER = -0.19
# The search ends once it knows the fewest commands to within this share.
CLOSE_ENOUGH = 0.06
# It gives up when a fit leaves commands unused and lowers the error by less than this share.
WORTH_MORE = 0.02


def is_missed(error: float | None, goal: float | None) -> bool:
    return goal is not None and (error or 0) > goal


def missed(goal: float, commands: int, error: float | None) -> str:
    return f"the target error of {goal:g} was not reached: {commands:,} commands give {error:.2f}"


@dataclasses.dataclass(frozen=True)
class ErrorGoal:
    goal: float
    target: Target
    backend: Backend
    least: int  # The commands of a start.

    def search(self, attempt: Callable[[int], Drawing], most: int) -> Drawing:
        """`attempt(count)` fits the target. If none reaches the goal, the closest is returned."""
        goal, failed = self.goal, self.least  # The largest count that fell short.
        best = closest = None
        count, power, last = self.least + FIRST_COUNT, USUAL_POWER, None
        done, is_stuck = 0, False
        while True:
            done += 1
            count = min(max(count, failed + 1), most if best is None else len(best) - 1)
            drawing = measured(attempt(count), self.target, self.backend)
            error = drawing.error or 0
            if error <= goal:
                best = self.cut(drawing)
            else:
                failed = count
                is_stuck = closest is not None and error > (1 - WORTH_MORE) * (closest.error or 0)
                closest = min(closest or drawing, drawing, key=lambda each: each.error or 0)
            if best is None:
                if count == most or (is_stuck and 2 * len(drawing) < count):
                    return closest or drawing
            elif len(best) - failed <= max(1, CLOSE_ENOUGH * failed) or done >= MOST_ATTEMPTS:
                return best
            if last and error > 0:
                power = min(max(math.log(error / last[1]) / math.log(count / last[0]), -2), -0.05)
            last = count, max(error, 1e-9)
            guess = count * min(math.pow(max(goal, 1e-9) / last[1], 1 / power), 16)
            # It aims past the guess, and further each time, so that the goal is soon on both sides.
            if best is None and 2 * len(drawing) < count:  # Only a far higher count may yet help.
                guess = max(guess, 4 * count)
            count = round(guess * (1 + CLOSE_ENOUGH / 2) ** (done if error > goal else -1))

    def cut(self, drawing: Drawing) -> Drawing:
        """The first commands that reach the goal, or all of them."""
        errors = render.running_errors(drawing, self.target.reference)
        # Rounding to bytes adds a little, which is known at the end.
        errors = np.sqrt((errors**2 + ((drawing.error or 0) ** 2 - errors[-1] ** 2)).clip(0))
        for count in np.flatnonzero(errors[self.least : -1] <= self.goal + 0.01) + self.least:
            cut = measured(first(drawing, int(count)), self.target, self.backend)
            if not is_missed(cut.error, self.goal):
                return cut
        return drawing


def first(drawing: Drawing, count: int) -> Drawing:
    return dataclasses.replace(drawing[:count], work_size=drawing.work_size)
