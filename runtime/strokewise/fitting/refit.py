"""Step 5: least-squares alphas and colours for a finished drawing."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import cast

import numpy as np

from strokewise.backends.cpu import Backend, RefitGoal, RefitPart
from strokewise.drawing import Drawing
from strokewise.fitting.extraction import REFITTED_ALPHA_DECIMALS, measured, round_paints
from strokewise.fitting.large.refit import WHOLE_PIXELS, refit_in_tiles
from strokewise.images.reading import ImageSource, Target, require_same_shape
from strokewise.images.weights import Weights
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_INPUT_PIXELS
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool


def refit(
    drawing: Drawing,
    target: Target,
    backend: Backend,
    monitor: Monitor,
    sparsity: float,
    colors: bool,
    alpha: float | None = None,
    frozen: int = 0,
) -> Drawing:
    """The first `frozen` commands stay as they are."""
    adds, old, size = drawing.blend == "add", drawing.table, (drawing.width, drawing.height)
    before = 0 if adds else backend.error(drawing, target, weighted=True)
    goal = RefitGoal(drawing.background, adds, colors, sparsity, alpha or 0, monitor.check)
    whole = RefitPart(old, np.arange(len(drawing)) < frozen, size, target.pixels)
    if not adds and target.area > WHOLE_PIXELS:
        whole = whole._replace(error_per_command=before**2 * 3 * target.area / max(len(drawing), 1))
        solved, alphas, kept = refit_in_tiles(
            whole, dataclasses.replace(target, size=size), goal, backend
        )
    else:
        ((solved, alphas, kept),) = backend.refit([whole], goal)

    decimals = REFITTED_ALPHA_DECIMALS[drawing.blend]
    if colors:
        new_colors, alphas = round_paints(solved, alphas, adds, decimals)
    else:
        new_colors, alphas = old.colors.copy(), alphas.astype(np.float64).round(decimals)
    if alpha:
        alphas[:] = alpha
    new_colors[:frozen], alphas[:frozen] = old.colors[:frozen], old.alphas[:frozen]
    refitted = dataclasses.replace(
        drawing,
        table=old._replace(colors=new_colors, alphas=alphas).take(kept),
        work_size=target.work_size,
    )
    refitted = measured(refitted, target, backend)
    if adds or not kept.all():
        return refitted
    # Where the paints were already the best, rounding them again can cost more than it won.
    is_known = target.finer is None and not target.weighted
    after = refitted.error if is_known else backend.error(refitted, target, weighted=True)
    if (after or 0) <= before:
        return refitted
    return measured(dataclasses.replace(drawing, work_size=target.work_size), target, backend)


def refit_many(
    drawings: Sequence[Drawing],
    images: Iterable[ImageSource],
    sparsity: float,
    colors: bool,
    weights: Weights | None,
    backend_for: Callable[[ImageSource], Backend],
    pool: Pool,
) -> list[Drawing]:
    def pairs() -> Iterator[tuple[Drawing, ImageSource, Backend]]:
        ended = object()
        for drawing, image in itertools.zip_longest(drawings, images, fillvalue=ended):
            if not isinstance(drawing, Drawing) or image is ended:
                raise OptionError(f"refit needs one image for each of its {len(drawings)} drawings")
            backend = backend_for(source := cast(ImageSource, image))
            yield drawing, backend.snapshot(source, MAX_INPUT_PIXELS)[0], backend

    def work(pair: tuple[Drawing, ImageSource, Backend]) -> Drawing:
        drawing, image, backend = pair
        target = backend.read(image, lambda size: size, drawing.background, MAX_INPUT_PIXELS)
        require_same_shape("drawing", (drawing.width, drawing.height), target.size)
        with backend.guarded():
            target = weights.apply(target) if weights else target
            return refit(drawing, target, backend, monitor, sparsity, colors)

    monitor = Monitor()
    try:
        return list(pool.map(work, list(pairs()) if len(drawings) == 1 else pairs()))
    finally:
        monitor.stop()
