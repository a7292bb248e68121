"""Step 5: least-squares alphas and colours for a finished drawing."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from strokewise.backends.protocol import Backend, RefitGoal, RefitPart
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Paints
from strokewise.fitting.extraction import REFITTED_ALPHA_DECIMALS, measured, round_paints
from strokewise.fitting.large.refit import WHOLE_PIXELS, refit_in_tiles
from strokewise.images.reading import ImageSource
from strokewise.images.target import Target, require_same_shape
from strokewise.images.weights import Weights
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_INPUT_PIXELS
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import Color
from strokewise.support.threads import Pool


def refit(
    drawing: DisplayList, target: Target, backend: Backend, goal: RefitGoal, frozen: int = 0
) -> DisplayList:
    """The first `frozen` commands stay as they are."""
    adds, old = drawing.blend == "add", drawing.paints
    before = functools.cache(lambda: backend.error(drawing, target, weighted=True))
    whole = RefitPart(drawing, np.arange(len(drawing)) < frozen, target.pixels)
    if not adds and target.area > WHOLE_PIXELS:
        each = before() ** 2 * 3 * target.area / max(len(drawing), 1)
        whole, level = whole._replace(error_per_command=each), replace(target, size=drawing.size)
        (colors, alphas), kept = refit_in_tiles(whole, level, goal, backend)
    else:
        (((colors, alphas), kept),) = backend.refit([whole], goal)

    decimals = REFITTED_ALPHA_DECIMALS[drawing.blend]
    if goal.colors:
        paints = round_paints(colors, alphas, adds, decimals)
    else:
        paints = Paints(old.colors.copy(), alphas.astype(np.float64).round(decimals))
    if goal.alpha:
        paints.alphas[:] = goal.alpha
    paints.colors[:frozen], paints.alphas[:frozen] = old.take(slice(frozen))
    drawing = replace(drawing, error=None, error_size=None, work_size=target.work_size)
    refitted = replace(drawing, paints=paints)
    if not kept.all():
        return replace(refitted.take(kept), work_size=target.work_size)
    if adds:
        return refitted
    # Where the paints were already the best, rounding them again can cost more than it won.
    after = backend.error(refitted, target, weighted=True)
    best, error = (refitted, after) if after <= before() else (drawing, before())
    return replace(best, error=error, error_size=None if target.weighted else target.work_size)


def refit_many(
    drawings: Sequence[DisplayList],
    images: Iterable[ImageSource],
    goal: RefitGoal,
    weights: Weights | None,
    backend_for: Callable[[ImageSource], Backend],
    pool: Pool,
) -> list[DisplayList]:
    def pairs() -> Iterator[tuple[DisplayList, ImageSource, Backend]]:
        ended = object()
        for drawing, image in itertools.zip_longest(drawings, images, fillvalue=ended):
            if not isinstance(drawing, DisplayList) or image is ended:
                raise OptionError(f"refit needs one image for each of its {len(drawings)} drawings")
            backend = backend_for(source := cast(ImageSource, image))
            # As plain data, since a Drawing would lock the arrays that are being solved.
            yield DisplayList.of(drawing), backend.snapshot(source, MAX_INPUT_PIXELS)[0], backend

    def work(pair: tuple[DisplayList, ImageSource, Backend]) -> DisplayList:
        drawing, image, backend = pair
        matte = cast(Color | None, drawing.background)
        target = backend.read(image, lambda size: size, matte, MAX_INPUT_PIXELS)
        require_same_shape("drawing", drawing.size, target.size)
        with backend.guarded():
            target = weights.apply(target) if weights else target
            return measured(refit(drawing, target, backend, goal), target, backend)

    monitor = Monitor()
    goal = goal._replace(check=monitor.check)
    try:
        return list(pool.map(work, list(pairs()) if len(drawings) == 1 else pairs()))
    finally:
        monitor.stop()
