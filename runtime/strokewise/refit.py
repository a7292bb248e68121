"""Step 5: least-squares alphas and colours for a finished drawing."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from strokewise.commands import CommandTable
from strokewise.drawing import Drawing
from strokewise.errors import ImageError, OptionError
from strokewise.extract import ALPHA_DECIMALS, measured, round_paints
from strokewise.images import WHITE, ImageSource, Pixels, Target, read_target, snapshot
from strokewise.kernels import kernels
from strokewise.large.refit import WHOLE_PIXELS, Paints, refit_in_tiles
from strokewise.monitor import Monitor
from strokewise.threads import map_in_order

# A resized copy may differ in shape by this many of its pixels, from rounding.
ASPECT_SLACK = 1.5


def refit(
    drawing: Drawing, target: Target, sparsity: float, colors: bool, threads: int, monitor: Monitor
) -> Drawing:
    """Coordinates stay those of the drawing. The error is measured at the target's size."""
    before = measured(drawing, target, threads) if drawing.blend == "over" else drawing
    tiled = drawing.blend == "over" and target.area > WHOLE_PIXELS
    error_per_command = (before.error or 0) ** 2 * target.pixels.size / max(len(drawing), 1)

    def solve(
        table: CommandTable,
        frozen: NDArray[np.bool_],
        size: tuple[float, float],
        pixels: Pixels,
        share: float,
    ) -> Paints:
        canvas = drawing.background or WHITE, kernels.Blend.__members__[drawing.blend], *size
        scale = share * error_per_command if tiled else None
        return kernels.refit(
            table.native, frozen, *canvas, pixels, colors, sparsity, scale, monitor.check
        )

    size = drawing.width, drawing.height
    if tiled:
        paints = refit_in_tiles(drawing.table, Target(target.pixels, size), solve, threads)
    else:
        paints = solve(drawing.table, np.zeros(len(drawing), bool), size, target.pixels, 1)
    new_colors, alphas, kept = paints
    if colors:
        rounded_colors, rounded = round_paints(new_colors, alphas, drawing.blend)
        table = drawing.table._replace(colors=rounded_colors, alphas=rounded)
    else:
        rounded = alphas.astype(np.float64).round(ALPHA_DECIMALS[drawing.blend])
        table = drawing.table._replace(alphas=rounded)
    refitted = measured(dataclasses.replace(drawing, table=table.take(kept)), target, threads)
    if drawing.blend == "over" and kept.all():
        # Where the paints were already the best, rounding them again can cost more than it won.
        return min(refitted, before, key=lambda each: each.error or 0)
    return refitted


def refit_many(
    drawings: Sequence[Drawing],
    images: Iterable[ImageSource],
    sparsity: float,
    colors: bool,
    threads: int,
) -> list[Drawing]:
    def pairs() -> Iterator[tuple[Drawing, ImageSource]]:
        ended = object()
        for drawing, image in itertools.zip_longest(drawings, images, fillvalue=ended):
            if not isinstance(drawing, Drawing) or image is ended:
                raise OptionError(f"refit needs one image for each of its {len(drawings)} drawings")
            yield drawing, snapshot(cast(ImageSource, image))[0]

    def work(pair: tuple[Drawing, ImageSource]) -> Drawing:
        drawing, target = pair[0], read_target(pair[1])
        _require_same_shape(drawing, target)
        return refit(drawing, target, sparsity, colors, threads // workers, monitor)

    monitor, workers = Monitor(), max(1, min(threads, len(drawings)))
    try:
        return list(map_in_order(work, pairs(), workers))
    finally:
        monitor.stop()


def _require_same_shape(drawing: Drawing, target: Target) -> None:
    (width, height), longest = target.size, max(*target.size, drawing.width, drawing.height)
    if abs(width * drawing.height - height * drawing.width) > ASPECT_SLACK * longest:
        raise ImageError(
            f"the drawing is {drawing.width} by {drawing.height}, and the image, {width} by "
            f"{height}, has another shape"
        )
