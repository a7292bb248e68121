"""The refit of a large drawing with the `over` blend, in memory that is bounded by tiles."""

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.cpu import Backend, Paints, RefitGoal, RefitPart
from strokewise.fitting.large.tiles import Tile, phases, pyramid
from strokewise.images.reading import Target
from strokewise.kernels import kernels

# Up to here a refit holds the whole image, in about 300 MB.
WHOLE_PIXELS = 1_500_000
SIDE, MARGIN = 640, 96


def refit_in_tiles(whole: RefitPart, target: Target, goal: RefitGoal, backend: Backend) -> Paints:
    """Each command is solved on the finest level at which one tile holds all of it."""
    table = whole.table
    table = table._replace(colors=table.colors.astype(np.float32), alphas=table.alphas.copy())
    boxes = kernels.bounds(table.native).clip(0, np.tile(target.size, 2))
    kept, waiting = np.ones(len(boxes), bool), ~whole.frozen

    stages = []
    levels = pyramid(target, lambda _, pixels: pixels <= WHOLE_PIXELS)
    for level in levels:
        for group in phases(
            level, max(level.pixels.shape) if level is levels[-1] else SIDE, MARGIN
        ):
            stage = []
            for tile in group:
                # The top level's one tile also takes what is off the canvas.
                rows = np.arange(len(boxes)) if level is levels[-1] else tile.touches(boxes)
                own = tile.owns(boxes[rows]) & waiting[rows]
                waiting[rows[own]] = False
                if own.any():
                    stage.append((tile, rows, own))
            stages.append(stage)

    def part(tile: Tile, rows: NDArray[np.intp], own: NDArray[np.bool_]) -> RefitPart:
        error = (whole.error_per_command or 0) * tile.level.area / target.area
        return RefitPart(table.take(rows).moved(-tile.origin), ~own, tile.size, tile.pixels, error)

    # Large commands first, since the small ones on top can then make up for their small errors.
    for stage in reversed(stages):
        solved = list(
            backend.map_tiles(lambda jobs: backend.refit([part(*job) for job in jobs], goal), stage)
        )
        for (_, rows, own), (colors, alphas, still) in zip(stage, solved, strict=True):
            table.colors[rows[own]], table.alphas[rows[own]] = colors[own], alphas[own]
            kept[rows[own]] = still[own]
    return table.colors, table.alphas, kept
