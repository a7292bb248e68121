"""The refit of a large drawing with the `over` blend, in memory that is bounded by tiles."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.protocol import Backend, RefitGoal, RefitPart, Refitted
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Paints
from strokewise.fitting.large.tiles import Tile, phases, pyramid
from strokewise.images.target import Target
from strokewise.kernels import kernels

# Up to here a refit holds the whole image, in about 300 MB.
WHOLE_PIXELS = 1_500_000
# A tile is then well under that limit, and its margin holds all but the large commands.
SIDE, MARGIN = 640, 96


def refit_in_tiles(
    drawing: DisplayList,
    frozen: NDArray[np.bool_],
    error_per_command: float,
    target: Target,
    goal: RefitGoal,
    backend: Backend,
) -> Refitted:
    """Each command is solved on the finest level at which one tile holds all of it."""
    old = drawing.paints
    paints = Paints(old.colors.astype(np.float32), old.alphas.copy())
    drawing = replace(drawing, paints=paints)
    boxes = kernels.bounds(drawing.geometry.native).clip(0, np.tile(target.size, 2))
    kept, waiting = np.ones(len(boxes), bool), ~frozen

    stages = []
    levels = pyramid(target, lambda _, pixels: pixels <= WHOLE_PIXELS)
    for level in levels:
        side = max(level.pixels.shape) if level is levels[-1] else SIDE
        for group in phases(level, side, MARGIN):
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
        error = error_per_command * tile.level.area / target.area
        return RefitPart(tile.cropped(drawing, rows), ~own, tile.pixels, error)

    # Large commands first, since the small ones on top can then make up for their small errors.
    for stage in reversed(stages):
        solved = list(
            backend.map_tiles(lambda jobs: backend.refit([part(*job) for job in jobs], goal), stage)
        )
        for (_, rows, own), ((colors, alphas), still) in zip(stage, solved, strict=True):
            paints.colors[rows[own]], paints.alphas[rows[own]] = colors[own], alphas[own]
            kept[rows[own]] = still[own]
    return paints, kept
