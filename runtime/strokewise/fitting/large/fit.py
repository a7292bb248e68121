"""Fits a large image: its top level whole, and then each finer level a tile at a time."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.backends.cpu import CpuBackend
from strokewise.backends.protocol import Backend, FitStart, results
from strokewise.commands.display_list import DisplayList
from strokewise.commands.quantisation import FINE
from strokewise.fitting.large.tiles import Tile, phases, pyramid
from strokewise.fitting.passes import Quota, fit_whole, run_passes
from strokewise.fitting.settings import Context, is_large, pixel_budget
from strokewise.images.target import Target
from strokewise.kernels import kernels

# Smaller tiles give threads more to share.
SMALLEST_SIDE, TILES_WANTED = 320, 16
TILE_COMMANDS = 3_000  # With more, a step of one tile would hold up Ctrl-C.
# In spacings of the commands. Few shapes reach further than this from their centres.
MARGIN_SPACINGS = 2.5
# The earliest commands are few, large and mostly hidden. Tiles paint them once and leave them.
SETTLED_SHARE = 1 / 32


class _Placed(NamedTuple):
    """Commands of any tiles, in the order of painting."""

    drawing: DisplayList
    orders: NDArray[np.float64]  # About each command's place in the finished drawing.
    boxes: NDArray[np.float32]

    @staticmethod
    def of(drawing: DisplayList, orders: NDArray[np.float64]) -> "_Placed":
        return _Placed(drawing, orders, kernels.bounds(drawing.geometry.native))


class _Change(NamedTuple):
    removed: NDArray[np.intp]
    added: _Placed


def tile_phases(
    level: Target, commands: int, largest: int = CpuBackend.largest_tile
) -> list[list[Tile]]:
    spacing = math.sqrt(level.area / commands)
    side = min(max(math.sqrt(level.area / TILES_WANTED), SMALLEST_SIDE), largest)
    side = min(side, spacing * math.sqrt(TILE_COMMANDS))
    return phases(level, side, int(np.clip(MARGIN_SPACINGS * spacing, 12, max(side / 4, 12))))


def fit_large(target: Target, context: Context) -> DisplayList:
    """The new commands, unrounded."""
    # Tiles start between the points of a lattice, so rounding to it is left to the extraction.
    context = context.changed(quantisation=FINE)
    settings, backend, monitor = context
    under, carried = settings.under, settings.carried
    count = min(settings.count - under, 3 * target.area)  # More could not lower the error.
    # Every level has the same pixels for each command, until all the commands are placed.
    density = min(target.area / (count + under), settings.effort.placing_pixels)

    def total(pixels: int) -> int:
        return max(1, min(count, round(pixels / density) - under))

    levels = pyramid(target, lambda _, pixels: not is_large(pixels, total(pixels)))[::-1]
    # Time goes by commands, and a level that adds none still sweeps.
    work = [total(level.area) for level in levels]
    if carried and len(levels) > 1:  # It stands for the levels whose commands it has.
        last = max(sum(each <= len(carried) for each in work[:-1]) - 1, 0)
        drawing, levels, work = carried, levels[last:], [len(carried), *work[last + 1 :]]
    else:
        top = context.changed(count=work[0] + under).part(0, work[0] / sum(work))
        ((drawing, _, palette),) = fit_whole(levels[:1], top)
        context = context.changed(palette=palette)
    drawing = drawing.after(settings.start)
    placed, done = _Placed.of(drawing, np.arange(len(drawing), dtype=float) - under), 0

    for coarser, level, before, after in zip(levels, levels[1:], work, work[1:], strict=False):
        done += before
        if after == before and level is not target:
            continue
        groups = tile_phases(level, after + under, backend.largest_tile)
        tiles = [tile for group in groups for tile in group]
        errors = _squared_errors(placed.drawing, coarser, backend)
        shares = _quotas(tiles, errors, after + under - len(placed.orders))
        quotas = dict(zip((tile.core for tile in tiles), shares, strict=True))
        step, finished = _LevelFit(context, quotas, before, after), itertools.count(1)
        for group in groups:
            group.sort(key=lambda tile: -step.quotas[tile.core])  # So no long one comes last.
            changes = []
            for tile_changes in backend.map_tiles(functools.partial(step.fit, placed), group):
                changes += tile_changes
                monitor.report((done + after * next(finished) / len(tiles)) / sum(work))
            placed = _merged(placed, changes)
    return placed.drawing.take(slice(under, None))


@dataclass(frozen=True)
class _LevelFit:
    context: Context
    quotas: dict[tuple[int, int, int, int], int]  # New commands, by core.
    before: int  # The drawing's commands before this level and after it.
    after: int

    def fit(self, placed: _Placed, tiles: Sequence[Tile]) -> list[list[_Change]]:
        """A change for each tile that has any commands to fit."""
        settings, backend, monitor = self.context
        changes: list[list[_Change]] = [[] for _ in tiles]
        batch, starts, quotas, added = backend.new_batch(), [], [], []
        for place, tile in enumerate(tiles):
            rows = tile.touches(placed.boxes)
            is_settled = placed.orders[rows] < SETTLED_SHARE * self.after
            own = tile.owns(placed.boxes[rows]) & ~is_settled
            if total := int(own.sum()) + self.quotas[tile.core]:
                starts.append(self._start(tile, placed, rows, own))
                batch.add(tile.pixels, starts[-1])
                quotas.append(Quota(int(own.sum()), total))
                added.append((place, rows[own]))
        if quotas:
            run_passes(batch, quotas, self.context, monitor.check, (self.before, self.after))
        fits = results(batch, starts, settings.bases)
        for (place, removed), (drawing, orders, _) in zip(added, fits, strict=True):
            moved = replace(drawing, geometry=drawing.geometry.moved(*tiles[place].origin))
            changes[place].append(_Change(removed, _Placed.of(moved, orders)))
        return changes

    def _start(
        self, tile: Tile, placed: _Placed, rows: NDArray[Any], own: NDArray[Any]
    ) -> FitStart:
        settings, orders = self.context.settings, placed.orders[rows]
        boxes = np.array([tile.in_drawing(box, True) for box in (tile.core, tile.extent)])
        detail = self.quotas[tile.core] + int((own | (orders < 0)).sum())
        seed = np.random.SeedSequence([settings.seed, self.after, *tile.core]).generate_state(1)[0]
        return FitStart(
            tile.cropped(placed.drawing, rows),
            orders,
            ~own,
            spacing=math.sqrt(math.prod(tile.level.size) / (self.after + settings.under)),
            pixels=pixel_budget(detail, settings.effort.placing_pixels) / tile.core_share,
            seed=int(seed),
            alpha=settings.alpha or 0,
            palette=settings.palette,
            boxes=(boxes - np.tile(tile.origin, 2)).tolist(),
        )


def _squared_errors(drawing: DisplayList, level: Target, backend: Backend) -> NDArray[Any]:
    """At half the level's size. Finer detail and noise are beyond the next level's shapes too."""
    half = level.halved()
    picture, wanted = backend.render(drawing, half.work_size), np.asarray(half.pixels)
    if half.transparent:
        picture = np.asarray(Image.fromarray(picture).convert("RGBa"))
    planes = min(wanted.shape[2], 4)
    difference = picture[..., :planes] - wanted[..., :planes].astype(np.float32)
    errors: NDArray[Any] = np.einsum("ijk,ijk->ij", difference, difference)
    return errors * wanted[..., 4] if half.weighted else errors


def _quotas(tiles: list[Tile], errors: NDArray[Any], commands: int) -> list[int]:
    """Shares by the error that is left. That keeps the last command's gain about equal all over."""
    height, width, _ = tiles[0].level.pixels.shape
    scale = np.tile([errors.shape[1] / width, errors.shape[0] / height], 2)
    boxes = (np.rint(scale * tile.core).astype(int) for tile in tiles)
    shares = np.cumsum([errors[y0:y1, x0:x1].sum(dtype=float) + 1e-3 for x0, y0, x1, y1 in boxes])
    ends = np.rint(max(commands, 0) * shares / shares[-1]).astype(int)
    return [int(quota) for quota in np.diff(ends, prepend=0)]


def _merged(placed: _Placed, changes: list[_Change]) -> _Placed:
    parts = [placed, *(change.added for change in changes)]
    orders = np.concatenate([part.orders for part in parts])
    removed = [row for change in changes for row in change.removed.tolist()]
    rows = np.delete(np.arange(len(orders)), removed)
    rows = rows[np.argsort(orders[rows], kind="stable")]
    drawing = placed.drawing.with_commands_of(*(part.drawing for part in parts))
    return _Placed(drawing.take(rows), orders[rows], np.concatenate([p.boxes for p in parts])[rows])
