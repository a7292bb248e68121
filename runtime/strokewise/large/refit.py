"""The refit of a large drawing with the `over` blend, in memory that is bounded by tiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.commands import CommandTable
from strokewise.images import Pixels, Target
from strokewise.kernels import kernels
from strokewise.large.tiles import Tile, phases, pyramid
from strokewise.threads import map_in_order

# Up to here a refit holds the whole image, in about 300 MB.
WHOLE_PIXELS = 1_500_000
SIDE, MARGIN = 640, 96

Paints = tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]  # Colours, alphas, which are kept.
Solve = Callable[[CommandTable, NDArray[np.bool_], tuple[float, float], Pixels, float], Paints]
"""Takes commands, which are frozen, the drawing's size, pixels, and their share of the target's."""


def refit_in_tiles(table: CommandTable, target: Target, solve: Solve, threads: int) -> Paints:
    """Each command is solved on the finest level at which one tile holds all of it."""
    table = table._replace(colors=table.colors.astype(np.float32), alphas=table.alphas.copy())
    boxes = kernels.bounds(table.native).clip(0, np.tile(target.size, 2))
    kept, waiting = np.ones(len(boxes), bool), np.ones(len(boxes), bool)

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

    def solve_tile(job: tuple[Tile, NDArray[np.intp], NDArray[np.bool_]]) -> Paints:
        tile, rows, own = job
        nearby = table.take(rows).moved(-tile.origin)
        return solve(nearby, ~own, tile.size, tile.pixels, tile.level.area / target.area)

    # Large commands first, since the small ones on top can then make up for their small errors.
    for stage in reversed(stages):
        solved = list(map_in_order(solve_tile, stage, threads))
        for (_, rows, own), (colors, alphas, still) in zip(stage, solved, strict=True):
            table.colors[rows[own]], table.alphas[rows[own]] = colors[own], alphas[own]
            kept[rows[own]] = still[own]
    return table.colors, table.alphas, kept
