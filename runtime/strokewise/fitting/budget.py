"""The search for the best drawing within `max_bytes`.

A fit weighs a command's gain and not its bytes, and few commands leave much to chance. So it is run
with fewer of the bases and with each lower effort too. More of either can then never be worse.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from strokewise.drawing import Drawing
from strokewise.fitting.efforts import EFFORTS
from strokewise.fitting.goals import first
from strokewise.images.reading import Size
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_COMMANDS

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
MOST_ATTEMPTS = 5
# An attempt that is within this share of the budget is not made again.
CLOSE_ENOUGH = 0.01
# Up to this many bases, every choice of them is tried.
FEW_BASES = 4


def most_commands(max_bytes: int | None) -> int:
    """No command takes fewer bytes than this allows, unless it is compressed."""
    return MAX_COMMANDS if max_bytes is None else max_bytes // 30 + 1


class Attempt(NamedTuple):
    bases: tuple[int, ...]  # Places in the list of those that were given.
    effort: str
    commands: int
    lattice: float = 0
    alpha: float | None = None


class _Found(NamedTuple):
    error: float
    attempt: Attempt
    drawing: Drawing


@dataclasses.dataclass(frozen=True)
class Budget:
    max_bytes: int
    sent_as: Callable[[Drawing], str | bytes]
    fit: Callable[[Attempt], Drawing]
    error_of: Callable[[Drawing], float]
    canvas: Size
    least: int  # The commands of a start.
    most: int
    alpha: float | None  # The user's.
    needs_alphas: bool  # Whether an alpha for each command may be worth its bytes.

    def size_of(self, drawing: Drawing) -> int:
        sent = self.sent_as(drawing)
        if not isinstance(sent, str | bytes):
            raise OptionError(f"sent_as must return text or bytes, not {type(sent).__name__}")
        return len(sent.encode() if isinstance(sent, str) else sent)

    def holds(self, drawing: Drawing) -> bool:
        return self.size_of(drawing) <= self.max_bytes

    def search(self, bases: int, effort: str) -> Drawing:
        efforts = list(EFFORTS)[: list(EFFORTS).index(effort) + 1]
        lattice = self._lattice(FEWEST_SHARES)
        probes = [Attempt((n,), efforts[0], self.least + 1, lattice) for n in range(bases)]
        smallest = [self.fit(probe) for probe in probes]
        # An image of one colour needs no shape, but may need every digit of that colour.
        if self.error_of(exact := self.fit(probes[0]._replace(lattice=0))) == 0:
            if self.holds(exact):
                return exact
            if len(exact) == self.least:
                smallest = [exact] * bases
        sizes = list(map(self.size_of, smallest))
        if min(sizes) > self.max_bytes:
            raise OptionError(
                f"max_bytes of {self.max_bytes:,} is too small; "
                f"the least that works is {min(sizes):,}"
            )
        found = [
            min(
                [
                    _Found(self.error_of(drawing), probe, drawing),
                    *self._climb(probe.bases, efforts),
                ],
                key=_error,
            )
            for probe, drawing, size in zip(probes, smallest, sizes, strict=True)
            if size <= self.max_bytes
        ]
        ranked = [each.attempt.bases[0] for each in sorted(found, key=_error)]
        for mix in _mixes(ranked):
            found += self._climb(mix, efforts)
        return min(found, key=_error).drawing

    def _climb(self, bases: tuple[int, ...], efforts: list[str]) -> Iterator[_Found]:
        """The quick efforts find out how to spend the bytes, and the slow ones go on from there."""
        count = min((self.max_bytes - FRAME_BYTES) // SHORT_BYTES, self.most)
        best = None
        for effort in efforts:
            if best is not None and EFFORTS[effort].exchanges:
                ways = [best.attempt._replace(effort=effort)]
            else:
                short = Attempt(bases, effort, count, self._lattice(count))
                count_now = best.attempt.commands if best else count
                alphas = (
                    [self.alpha] if self.alpha else [*SHARED_ALPHAS, *[None] * self.needs_alphas]
                )
                ways = [short._replace(alpha=each, commands=count_now) for each in alphas]
            found = [each for way in ways for each in self._fill(way)]
            best = min(found, key=_error, default=best)
            if best and best.attempt.lattice and self._has_spare(best):
                found += self._fill(best.attempt._replace(effort=effort, lattice=0, alpha=None))
                best = min(found, key=_error, default=best)
            yield from found

    def _has_spare(self, found: _Found) -> bool:
        return found.error < FINE_ERROR or self.size_of(found.drawing) < 0.75 * self.max_bytes

    def _lattice(self, count: int) -> float:
        area = self.canvas[0] * self.canvas[1]
        wanted = math.sqrt(area / max(count, FEWEST_SHARES)) / LATTICE_STEPS
        return min(LATTICES, key=lambda step: abs(math.log(step / wanted)))

    def _fill(self, attempt: Attempt) -> Iterator[_Found]:
        """Fits with the count that fills the budget. It yields nothing if no new command fits."""
        count, tried, kept = attempt.commands, set[int](), list[Drawing]()
        while (count := min(max(count, self.least + 1), self.most)) not in tried:
            tried.add(count)
            drawing = self.fit(attempt._replace(commands=count))
            size, added = self.size_of(drawing), len(drawing) - self.least
            kept.append(self._trimmed(drawing, size))
            spare = self.max_bytes - size
            is_full = abs(spare) <= CLOSE_ENOUGH * self.max_bytes
            if is_full or len(tried) == MOST_ATTEMPTS or (spare > 0 and 2 * len(drawing) < count):
                break
            each = (size - self.size_of(drawing[: self.least + added // 2])) / (
                added - added // 2 or 1
            )
            count = len(drawing) + math.floor(spare / max(each, 1))
        # Those that were far from the count cannot win, and measuring them takes time.
        longest = max(map(len, kept))
        for drawing in kept:
            if len(drawing) > self.least and len(drawing) >= 0.9 * longest:
                yield _Found(
                    self.error_of(drawing), attempt._replace(commands=len(drawing)), drawing
                )

    def _trimmed(self, drawing: Drawing, size: int) -> Drawing:
        count = len(drawing)
        while size > self.max_bytes and count > self.least:
            count = max(self.least, min(count - 1, count * self.max_bytes // size))
            size = self.size_of(drawing[:count])
        return first(drawing, count)


def _error(found: _Found) -> float:
    return found.error


def _mixes(ranked: list[int]) -> Iterator[tuple[int, ...]]:
    """Of many bases: the best two, the best three, and so on."""
    for size in range(2, len(ranked) + 1):
        among = ranked if len(ranked) <= FEW_BASES else ranked[:size]
        yield from itertools.combinations(sorted(among), size)
