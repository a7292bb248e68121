"""Step 5: least-squares alphas and colours for a finished drawing."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.protocol import Backend, RefitGoal, RefitPart
from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.commands.table import Paints
from strokewise.fitting.extraction import REFITTED_ALPHA_STEPS, measured
from strokewise.fitting.large.refit import WHOLE_PIXELS, refit_in_tiles
from strokewise.images.reading import ImageSource
from strokewise.images.target import Target, require_same_shape
from strokewise.images.weights import AnyWeights
from strokewise.kernels import kernels
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_INPUT_PIXELS
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import Color
from strokewise.support.threads import Pool


def refit(
    drawing: DisplayList, target: Target, backend: Backend, goal: RefitGoal, frozen: int = 0
) -> DisplayList:
    """The first `frozen` commands stay as they are."""
    are_frozen = np.arange(len(drawing)) < frozen
    return refit_stack(DisplayLists.of_one(drawing), target, backend, goal, are_frozen).one(0)


def refit_stack(
    drawings: DisplayLists,
    target: Target,
    backend: Backend,
    goal: RefitGoal,
    frozen: NDArray[np.bool_] | None = None,
) -> DisplayLists:
    """A drawing for each image of the target. A large image must be alone."""
    adds, old = drawings.blend == "add", drawings.paints
    frozen = np.zeros(len(old.alphas), bool) if frozen is None else frozen
    before = functools.cache(lambda: backend.errors(drawings, target, weighted=True))
    if not adds and target.area > WHOLE_PIXELS:
        drawing = drawings.one(0)
        each = before()[0] ** 2 * 3 * target.area / max(len(drawing), 1)
        level = replace(target, size=drawing.size)
        (colors, alphas), kept = refit_in_tiles(drawing, frozen, each, level, goal, backend)
    else:
        (((colors, alphas), kept),) = backend.refit(
            [RefitPart(drawings, frozen, target.pixels)], goal
        )

    steps = REFITTED_ALPHA_STEPS[drawings.blend]
    paints = Paints(*kernels.rounded_paints(colors, alphas, adds and goal.colors, steps))
    if not goal.colors:
        paints.colors[:] = old.colors
    if goal.alpha:
        paints.alphas[:] = goal.alpha
    paints.colors[frozen], paints.alphas[frozen] = old.take(frozen)
    refitted = replace(drawings, paints=paints).keeping(kept)
    counts, errors = drawings.headers["count"], np.full(len(drawings), np.nan)
    if not adds and (are_whole := refitted.headers["count"] == counts).any():
        # Where the paints were already the best, rounding them again can cost more than it won.
        errors = backend.errors(refitted, target, weighted=True)
        are_worse = are_whole & (errors > before())
        rows, errors = are_worse.repeat(counts), np.where(are_worse, before(), errors)
        paints.colors[rows], paints.alphas[rows] = old.take(rows)
        refitted = replace(refitted, paints=paints.take(kept))
    is_known = not (target.weighted or np.isnan(errors).any())
    size = target.work_size
    return refitted.with_headers(error=errors, error_size=size if is_known else 0, work_size=size)


def refit_many(
    drawings: Sequence[DisplayList],
    images: Iterable[ImageSource],
    goal: RefitGoal,
    weights: AnyWeights | None,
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
