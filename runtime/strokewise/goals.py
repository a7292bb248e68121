"""Searches over the count of commands, for `target_error` and `max_bytes`."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from strokewise import render
from strokewise.backend import Backend
from strokewise.drawing import Drawing
from strokewise.errors import OptionError
from strokewise.extract import measured
from strokewise.images import Target
from strokewise.limits import MAX_COMMANDS
from strokewise.monitor import Monitor

# An attribute for each command's opacity would take a third of a small SVG, so they may share this.
SHARED_ALPHA = 0.8
# Of a triangle on a lattice, of one at full precision, and of the rest of an SVG.
SHORT_BYTES, FULL_BYTES, FRAME_BYTES = 43, 70, 130
# A lattice has this many steps to the side of one command's share of the picture.
LATTICE_STEPS = 16
# Any size divided by one of these is a short decimal.
LATTICES = sorted(m * 10**e for m in (1, 2, 4, 5, 8, 16, 25) for e in range(6))
FIRST_COUNT, MOST_ATTEMPTS = 32, 6
# On photos, the error falls about as this power of the count.
USUAL_POWER = -0.19
# The search ends once it knows the fewest commands to within this share.
CLOSE_ENOUGH = 0.06


def most_commands(max_bytes: int | None) -> int:
    return MAX_COMMANDS if max_bytes is None else max_bytes // 30 + 1


class Search:
    """`attempt(count, lattice, monitor)` fits the target, with the `least` commands of a start."""

    def __init__(
        self,
        attempt: Callable[[int, float, Monitor], Drawing],
        target: Target,
        backend: Backend,
        monitor: Monitor,
        least: int,
        most: int,
    ) -> None:
        self._target, self._backend, self._least, self._most = target, backend, least, most
        # The number of attempts is not known, so each is shown as half of what is left.
        self._parts = (monitor.part(1 - 0.5**n, 1 - 0.5 ** (n + 1)) for n in itertools.count())
        self._fit = attempt

    def _attempt(self, count: int, lattice: float) -> Drawing:
        return self._fit(count, lattice, next(self._parts))

    def run(self, error: float | None, max_bytes: int | None) -> Drawing:
        if max_bytes is None:
            return self._within_error(error or 0)
        drawing = self._within_bytes(max_bytes)
        cut = drawing if error is None else self._cut_at(drawing, error)
        # Very few commands are not spelled in the short way, so they can take more bytes.
        return cut if cut is drawing or _size(cut) <= max_bytes else drawing

    def _within_error(self, goal: float) -> Drawing:
        failed, best = self._least, None  # The largest count that fell short.
        count, power, last = self._least + FIRST_COUNT, USUAL_POWER, None
        done = 0
        while True:
            done += 1
            count = min(max(count, failed + 1), self._most if best is None else len(best) - 1)
            drawing = self._attempt(count, 0)
            error = drawing.error or 0
            if error <= goal:
                best = self._cut_at(drawing, goal)
            else:
                failed = count
            if best is None:
                if count == self._most or 2 * len(drawing) < count:  # More would not be used.
                    return drawing
            elif len(best) - failed <= max(1, CLOSE_ENOUGH * failed) or done >= MOST_ATTEMPTS:
                return best
            if last and error > 0:
                power = min(max(math.log(error / last[1]) / math.log(count / last[0]), -2), -0.05)
            last = count, max(error, 1e-9)
            guess = count * min(math.pow(max(goal, 1e-9) / last[1], 1 / power), 16)
            # It aims past the guess, and further each time, so that the goal is soon on both sides.
            count = round(guess * (1 + CLOSE_ENOUGH / 2) ** (done if error > goal else -1))

    def _cut_at(self, drawing: Drawing, goal: float) -> Drawing:
        """The first commands that reach the goal, or all of them."""
        errors = render.running_errors(drawing, self._target)
        # Rounding to bytes adds a little, which is known at the end.
        errors = np.sqrt((errors**2 + ((drawing.error or 0) ** 2 - errors[-1] ** 2)).clip(0))
        for count in np.flatnonzero(errors[self._least : -1] <= goal + 0.01) + self._least:
            if ((cut := self._first(drawing, int(count))).error or 0) <= goal:
                return cut
        return drawing

    def _first(self, drawing: Drawing, count: int) -> Drawing:
        return measured(drawing[:count], self._target, self._backend)

    def _within_bytes(self, budget: int) -> Drawing:
        if 2 * FRAME_BYTES + FULL_BYTES * self._most <= budget:
            drawing = self._attempt(self._most, 0)
            if _size(drawing) <= budget:
                return drawing
        count, (width, height) = (budget - FRAME_BYTES) // SHORT_BYTES, self._target.size
        wanted = math.sqrt(width * height / max(min(count, self._most), 8)) / LATTICE_STEPS
        lattice = min([0.25, 0.5, *LATTICES], key=lambda step: abs(math.log(step / wanted)))
        tried: dict[int, Drawing] = {}
        while (count := min(max(count, self._least + 1), self._most)) not in tried:
            drawing = self._attempt(count, lattice)
            tried[count], size = self._trimmed(drawing, budget), _size(drawing)
            if len(tried) == MOST_ATTEMPTS or 2 * len(drawing) < count:
                break
            each = (size - _size(drawing[: self._least])) / max(len(drawing) - self._least, 1)
            count += math.floor((budget - size) / max(each, 1))
        return min(tried.values(), key=lambda each: self._backend.error(each, self._target, True))

    def _trimmed(self, drawing: Drawing, budget: int) -> Drawing:
        count = len(drawing)
        while (size := _size(drawing[:count])) > budget:
            if count == self._least:
                raise OptionError(
                    f"max_bytes is {size - budget} too few for the SVG with no new command"
                )
            count = max(self._least, min(count - 1, count * budget // size))
        return drawing if count == len(drawing) else self._first(drawing, count)


def _size(drawing: Drawing) -> int:
    return len(drawing.to_svg())  # It is all ASCII.
