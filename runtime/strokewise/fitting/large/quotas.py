"""How the new commands of a level are shared among its tiles.

The best shares leave the last command's gain equal all over. Error shows that only roughly, so it
decides the first commands, and their gains decide the rest.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.backends.protocol import Backend
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.large.tiles import Tile
from strokewise.images.target import Target

# A tile's commands for some last gain go about as that gain to this power.
GAIN_POWER = 0.85
# Gains above this quantile say little of the last one.
TELLING_QUANTILE = 0.7


def by_error(
    tiles: list[Tile], drawing: DisplayList, coarser: Target, backend: Backend
) -> list[float]:
    """At half the coarser level's size. Finer detail and noise are beyond the new shapes too."""
    half = coarser.halved()
    picture, wanted = backend.render(drawing, half.work_size), np.asarray(half.pixels)
    if half.transparent:
        picture = np.asarray(Image.fromarray(picture).convert("RGBa"))
    planes = min(wanted.shape[2], 4)
    difference = picture[..., :planes] - wanted[..., :planes].astype(np.float32)
    errors = np.einsum("ijk,ijk->ij", difference, difference)
    if half.weighted:
        errors *= wanted[..., 4]
    scale = np.tile(np.divide(half.work_size, tiles[0].level.work_size), 2)
    boxes = (np.rint(scale * tile.core).astype(int) for tile in tiles)
    return [errors[y0:y1, x0:x1].sum(dtype=float) for x0, y0, x1, y1 in boxes]


def by_gain(
    tiles: list[Tile], boxes: NDArray[Any], gains: NDArray[Any], commands: int
) -> list[float]:
    """What each tile lacks of its share of `commands`. Unknown gains are infinite."""
    known = gains[np.isfinite(gains)]
    worths = (
        np.minimum(gains, np.quantile(known, TELLING_QUANTILE) if len(known) else 1) ** GAIN_POWER
    )
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    edges = [np.unique([tile.in_drawing(tile.core)[axis] for tile in tiles]) for axis in (0, 1)]
    columns, rows = (np.searchsorted(edges[axis][1:], centres[:, axis]) for axis in (0, 1))
    places, size = rows * len(edges[0]) + columns, len(tiles)
    have, wanted = np.bincount(places, minlength=size), np.bincount(places, worths, size)
    lacking = (wanted * commands / max(wanted.sum(), 1e-30) - have).clip(0)
    reading_order = sorted(tile.core[1::-1] for tile in tiles)
    found = dict(zip(reading_order, lacking.tolist(), strict=True))
    return [found[tile.core[1::-1]] for tile in tiles]


def shared(commands: int, weights: list[float]) -> list[int]:
    sums = np.cumsum(np.add(weights, 1e-3))
    ends = np.rint(max(commands, 0) * sums / sums[-1]).astype(int)
    return [int(quota) for quota in np.diff(ends, prepend=0)]
