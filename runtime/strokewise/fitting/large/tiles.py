"""The levels of a pyramid, and the tiles of a level."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.commands.display_list import DisplayList
from strokewise.images.target import Target
from strokewise.support.pixels import Pixels

Box = NDArray[np.float64]  # x0, y0, x1, y1


def pyramid(target: Target, is_top: Callable[[int, int], bool]) -> list[Target]:
    """The target, halved again and again until `is_top(level, pixels)`."""
    levels = [target]
    while not is_top(len(levels) - 1, levels[-1].area) and levels[-1].area > 1:
        levels.append(levels[-1].halved())
    return levels


@dataclass(frozen=True)
class Tile:
    """A core that is this tile's own, and a margin that it shares with its neighbours."""

    level: Target
    core: tuple[int, int, int, int]  # x0, y0, x1, y1 in the level's pixels
    extent: tuple[int, int, int, int]  # With the margin.

    @property
    def pixels(self) -> Pixels:
        x0, y0, x1, y1 = self.extent
        return self.level.pixels[y0:y1, x0:x1]

    @property
    def core_share(self) -> float:
        core, extent = ((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (self.core, self.extent))
        return core / extent

    def in_drawing(self, box: tuple[int, int, int, int], open_ended: bool = False) -> Box:
        """A box in the drawing's units. If `open_ended`, it runs on past the image's edges."""
        height, width, _ = self.level.pixels.shape
        scaled: Box = np.multiply(box, np.tile(np.divide(self.level.size, (width, height)), 2))
        if open_ended:
            beyond = 2 * max(scaled[2:] - scaled[:2]) * np.array([-1, -1, 1, 1])
            scaled += beyond * np.equal(box, (0, 0, width, height))
        return scaled

    @property
    def origin(self) -> NDArray[np.float64]:
        return self.in_drawing(self.extent)[:2]

    def cropped(self, drawing: DisplayList, rows: NDArray[np.intp]) -> DisplayList:
        """Those commands, on a canvas that is this tile."""
        (x0, y0, x1, y1), part = self.in_drawing(self.extent), drawing.take(rows)
        geometry = part.geometry.moved(-x0, -y0)
        return replace(part, width=max(x1 - x0, 1), height=max(y1 - y0, 1), geometry=geometry)

    def touches(self, boxes: NDArray[Any]) -> NDArray[np.intp]:
        """The places of the boxes, [N, 4], that reach into the tile."""
        x0, y0, x1, y1 = self.in_drawing(self.extent).astype(np.float32)
        rows: NDArray[np.intp] = np.flatnonzero((boxes[:, 3] > y0) & (boxes[:, 1] < y1))
        return rows[np.flatnonzero((boxes[rows, 2] > x0) & (boxes[rows, 0] < x1))]

    def owns(self, boxes: NDArray[Any]) -> NDArray[np.bool_]:
        """Which boxes are centred in the core and lie within the margin."""
        core, extent = (self.in_drawing(box, True) for box in (self.core, self.extent))
        low, high = boxes[:, :2], boxes[:, 2:]
        centres = (low + high) / 2
        is_centred = (centres >= core[:2]) & (centres < core[2:])
        return np.asarray((is_centred & (low >= extent[:2]) & (high <= extent[2:])).all(axis=1))


def phases(level: Target, side: float, margin: int) -> list[list[Tile]]:
    """All the level's tiles, in groups within which none overlap, so threads can share a group."""
    height, width, _ = level.pixels.shape
    side = max(side, 4 * margin)
    # A strip of an image gets longer tiles, so that they keep their area.
    sides = (max(side, side * side / other) for other in (height, width))
    columns, rows = map(_spans, (width, height), sides)

    def tile(x0: int, x1: int, y0: int, y1: int) -> Tile:
        left, top = max(x0 - margin, 0), max(y0 - margin, 0)
        extent = left, top, min(x1 + margin, width), min(y1 + margin, height)
        return Tile(level, (x0, y0, x1, y1), extent)

    groups = (
        [tile(*column, *row) for row in rows[j::2] for column in columns[i::2]]
        for i, j in ((0, 0), (1, 1), (1, 0), (0, 1))
    )
    return [group for group in groups if group]


def _spans(size: int, longest: float) -> list[tuple[int, int]]:
    edges = np.linspace(0, size, math.ceil(size / longest) + 1)
    return list(itertools.pairwise(edges.astype(int).tolist()))
