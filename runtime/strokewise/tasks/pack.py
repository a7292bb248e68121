"""`pack`: the best picture that a few bytes can hold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from strokewise.backends import render
from strokewise.formats.packed import Unpacked, unpacked
from strokewise.images.reading import ImageSource, read_target
from strokewise.images.target import Target
from strokewise.images.weights import AnyWeights, weights_from
from strokewise.kernels import kernels
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import Color, Size, within
from strokewise.support.threads import Pool


class Effort(NamedTuple):
    sweeps: int
    trials: float  # For each ellipse in each sweep.
    births: float  # New ellipses to try, likewise.
    resolution: float  # Pixels along a cell of the grid.


EFFORTS = {
    "fast": Effort(14, 11, 0.2, 0.85),
    "normal": Effort(108, 16, 0.25, 1.35),
    "best": Effort(700, 16, 0.3, 1.7),
}
# A smaller budget has a few ellipses that luck places well or badly, so it gets several attempts.
ATTEMPT_BYTES = 130
# The kernels shrink the image again, which blurs less from a much larger one.
SPARE_PIXELS, FEWEST_PIXELS = 4, 70_000


@dataclass(frozen=True)
class PackSettings:
    max_bytes: int
    effort: Effort
    seed: int
    matte: Color | None
    transparent: bool
    weights: AnyWeights | None
    timeout: float | None
    max_pixels: int
    tables: str = kernels.PACKING_TABLES  # Only the trainer, which learns them, gives others.

    def work_size(self, size: Size) -> Size:
        pixels = kernels.packing_cells(self.max_bytes) * self.effort.resolution**2
        return within(size, max(SPARE_PIXELS * pixels, FEWEST_PIXELS))


class Attempt(NamedTuple):
    data: bytes
    squared_error: float
    uses: list[list[int]]  # Of each table's symbols.


def resolve_pack(options: Mapping[str, Any]) -> PackSettings:
    """From all the options, each of which has passed its own check."""
    background = options["background"]
    return PackSettings(
        options["max_bytes"],
        EFFORTS[options["effort"]],
        options["seed"],
        None if isinstance(background, str) else background,
        background == "none",
        weights_from(options["weights"]),
        options["timeout"],
        options["max_pixels"],
    )


def pack_image(image: ImageSource, settings: PackSettings, pool: Pool, monitor: Monitor) -> bytes:
    monitor = monitor.limited(settings.timeout)
    return best_attempt(_read(image, settings), settings, pool, monitor).data


def pack_as_drawing(
    image: ImageSource, settings: PackSettings, pool: Pool, monitor: Monitor
) -> Unpacked:
    """The same bytes, unpacked at the image's size, with their error at the work size."""
    monitor, target = monitor.limited(settings.timeout), _read(image, settings)
    drawing = unpacked(best_attempt(target, settings, pool, monitor).data, target.size)
    error, size = render.error(drawing, target, pool), target.work_size
    return replace(drawing, error=error, work_size=size, error_size=size)


def _read(image: ImageSource, settings: PackSettings) -> Target:
    target = read_target(image, settings.work_size, settings.matte, settings.max_pixels)
    target = replace(target, transparent=target.transparent or settings.transparent)
    return settings.weights.apply(target) if settings.weights else target


def best_attempt(target: Target, settings: PackSettings, pool: Pool, monitor: Monitor) -> Attempt:
    count = math.ceil(ATTEMPT_BYTES / settings.max_bytes)
    shares = [0.0] * count

    def attempt(number: int) -> Attempt:
        def report(done: float) -> None:
            shares[number] = done
            monitor.report(sum(shares) / count)

        monitor.check()
        seed = (settings.seed + (number << 48)) % 2**64
        goal = target.size, target.transparent, settings.max_bytes, settings.effort, seed
        found = Attempt(*kernels.pack(target.pixels, *goal, settings.tables, report))
        report(1)
        return found

    return min(pool.map(attempt, range(count)), key=lambda each: each.squared_error)
