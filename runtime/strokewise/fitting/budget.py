"""The search for the best drawing within `max_bytes`.

A fit weighs a command's gain and not its bytes, and few commands leave much to chance. So it is run
with fewer of the bases and with each lower effort too. More of either can then never be worse.
Each attempt starts afresh: carrying on saves little time, and is sometimes worse.
"""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from strokewise.commands.display_list import DisplayList
from strokewise.commands.quantisation import FINE, SHORT_COLOR_STEP, Quantisation
from strokewise.fitting.attempts import Attempt, Attempts, first
from strokewise.fitting.efforts import EFFORTS, Effort, effort_for
from strokewise.fitting.settings import Settings, most_commands
from strokewise.support.errors import OptionError

# An opacity for each command would take a third of a small SVG, so they usually share one of these.
SHARED_ALPHAS = (0.75, 1.0)
# Of a triangle on a lattice, and of the rest of an SVG.
SHORT_BYTES, FRAME_BYTES = 40, 230
# A lattice has this many steps to the side of one command's share of the picture.
LATTICE_STEPS, FEWEST_SHARES = 16, 8
# Any size divided by one of these is a short decimal.
LATTICES = [0.25, 0.5, *sorted(m * 10**e for m in (1, 2, 4, 5, 8, 16, 25) for e in range(6))]
# Under this error, rounding colours to one digit may cost more than the bytes that it saves.
FINE_ERROR = 8
SPARE_SHARE = 0.75  # A drawing that takes less of the budget has bytes left for more digits.
MOST_ATTEMPTS = 5  # For each way. The count has settled by then, or swings between two.
# An attempt that is within this share of the budget is not made again.
CLOSE_ENOUGH = 0.01
# Up to this many bases, every choice of them is tried.
FEW_BASES = 4


class _Found(NamedTuple):
    error: float
    attempt: Attempt  # With the count and the drawing that are within the budget.


_error = operator.attrgetter("error")


class Budget:
    def __init__(self, attempts: Attempts) -> None:
        self._attempts, self._target = attempts, attempts.target
        self._given = attempts.context.settings
        self.max_bytes, self._least = self._given.max_bytes or 0, self._given.under

    def size_of(self, drawing: DisplayList) -> int:
        sent = self._given.sent_as(drawing)
        if not isinstance(sent, str | bytes):
            raise OptionError(f"sent_as must return text or bytes, not {type(sent).__name__}")
        return len(sent.encode() if isinstance(sent, str) else sent)

    def holds(self, drawing: DisplayList) -> bool:
        return self.size_of(drawing) <= self.max_bytes

    def search(self) -> DisplayList:
        names = list(EFFORTS)[: list(EFFORTS).index(self._given.effort.name) + 1]
        given, most = self._given, most_commands(self.max_bytes)
        efforts = [effort_for(name, given.passes, most, given.points > 0) for name in names]
        one_shape = replace(self._given, effort=efforts[0], count=self._least + 1)
        probes = [replace(one_shape, proposers=(each,)) for each in self._given.proposers]
        coarse = self._coarse(FEWEST_SHARES)
        smallest = [self._attempts.make(replace(probe, quantisation=coarse)) for probe in probes]
        # An image of one colour needs no shape, but may need every digit of that colour.
        exact = self._attempts.make(probes[0])
        if self._found(exact).error == 0:
            if self.holds(exact.drawing):
                return exact.drawing
            if len(exact.drawing) == self._least:
                smallest = [exact] * len(probes)
        sizes = [self.size_of(each.drawing) for each in smallest]
        if min(sizes) > self.max_bytes:
            raise OptionError(
                f"max_bytes of {self.max_bytes:,} is too small; "
                f"the least that works is {min(sizes):,}"
            )
        alone = {
            place: min([self._found(attempt), *self._climb([place], efforts)], key=_error)
            for place, attempt in enumerate(smallest)
            if sizes[place] <= self.max_bytes
        }
        ranked = sorted(alone, key=lambda place: alone[place].error)
        mixed = (found for mix in _mixes(ranked) for found in self._climb(mix, efforts))
        return min([*alone.values(), *mixed], key=_error).attempt.drawing

    def _found(self, attempt: Attempt) -> _Found:
        backend = self._attempts.context.backend
        return _Found(backend.error(attempt.drawing, self._target, weighted=True), attempt)

    def _climb(self, bases: Sequence[int], efforts: list[Effort]) -> Iterator[_Found]:
        """The quick efforts find out how to spend the bytes, and the slow ones go on from there."""
        given, best = self._given, None
        count = min((self.max_bytes - FRAME_BYTES) // SHORT_BYTES, given.count)
        proposers = tuple(given.proposers[place] for place in bases)
        short = replace(given, proposers=proposers, count=count, quantisation=self._coarse(count))
        # Only with these may an alpha for each command be worth its bytes.
        own_alphas = [None] if self._target.transparent or given.palette else []
        alphas = [given.alpha] if given.alpha else [*SHARED_ALPHAS, *own_alphas]
        for effort in efforts:
            if best is not None and effort.exchanges:
                found = self._fill(replace(best.attempt.settings, effort=effort))
            else:
                count = best.attempt.settings.count if best else count
                way = replace(short, effort=effort, count=count)
                found = [each for alpha in alphas for each in self._fill(replace(way, alpha=alpha))]
            best = min(found, key=_error, default=best)
            if best and self._may_be_finer(best):
                fine = replace(best.attempt.settings, quantisation=FINE, alpha=given.alpha)
                found += self._fill(replace(fine, effort=effort))
                best = min(found, key=_error, default=best)
            yield from found

    def _may_be_finer(self, found: _Found) -> bool:
        settings, _, drawing = found.attempt
        has_spare = found.error < FINE_ERROR or self.size_of(drawing) < SPARE_SHARE * self.max_bytes
        return settings.quantisation.is_coarse and has_spare

    def _coarse(self, count: int) -> Quantisation:
        area = math.prod(self._target.size)
        wanted = math.sqrt(area / max(count, FEWEST_SHARES)) / LATTICE_STEPS
        lattice = min(LATTICES, key=lambda step: abs(math.log(step / wanted)))
        return Quantisation(lattice, SHORT_COLOR_STEP)

    def _fill(self, settings: Settings) -> list[_Found]:
        """Fits with the count that fills the budget. There are none if no new command fits."""
        count, tried, kept = settings.count, set[int](), list[Attempt]()
        while (count := min(max(count, self._least + 1), self._given.count)) not in tried:
            tried.add(count)
            _, placed, drawing = self._attempts.make(replace(settings, count=count))
            size, added = self.size_of(drawing), len(drawing) - self._least
            within = self._trimmed(drawing, size)
            kept.append(Attempt(replace(settings, count=len(within)), placed, within))
            spare = self.max_bytes - size
            is_full = abs(spare) <= CLOSE_ENOUGH * self.max_bytes
            if is_full or len(tried) == MOST_ATTEMPTS or (spare > 0 and 2 * len(drawing) < count):
                break
            half = self.size_of(first(drawing, self._least + added // 2))
            each = (size - half) / (added - added // 2 or 1)
            count = len(drawing) + math.floor(spare / max(each, 1))
        # Those that were far from the count cannot win, and measuring them takes time.
        fewest = max(0.9 * max(len(each.drawing) for each in kept), self._least + 1)
        return [self._found(each) for each in kept if len(each.drawing) >= fewest]

    def _trimmed(self, drawing: DisplayList, size: int) -> DisplayList:
        count = len(drawing)
        while size > self.max_bytes and count > self._least:
            count = max(self._least, min(count - 1, count * self.max_bytes // size))
            size = self.size_of(first(drawing, count))
        return first(drawing, count)


def _mixes(ranked: list[int]) -> Iterator[tuple[int, ...]]:
    """Of many bases: the best two, the best three, and so on."""
    for size in range(2, len(ranked) + 1):
        among = ranked if len(ranked) <= FEW_BASES else ranked[:size]
        yield from itertools.combinations(sorted(among), size)
