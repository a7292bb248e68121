"""Fits a large image: its top level whole, and then each finer level a tile at a time."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.cpu import CpuBackend
from strokewise.backends.protocol import FitStart, results
from strokewise.commands.display_list import DisplayList
from strokewise.commands.quantisation import FINE
from strokewise.fitting.efforts import for_tiles, in_passing
from strokewise.fitting.large import quotas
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
SETTLED_SHARE = 1 / 200
# The last commands come in two rounds. The first has this share of them, and of the exchanges.
FIRST_SHARE = 0.4


class _Placed(NamedTuple):
    """Commands of any tiles, in the order of painting."""

    drawing: DisplayList
    orders: NDArray[np.float64]  # About each command's place in the finished drawing.
    gains: NDArray[np.float64]  # On this level. Infinite where a tile has not solved it.
    boxes: NDArray[np.float32]

    @staticmethod
    def of(drawing: DisplayList, orders: NDArray[Any], gains: NDArray[Any]) -> "_Placed":
        return _Placed(drawing, orders, gains, kernels.bounds(drawing.geometry.native))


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
    context = context.changed(quantisation=FINE, effort=for_tiles(context.settings.effort))
    settings = context.settings
    under, carried = settings.under, settings.carried
    count = min(settings.count - under, 3 * target.area)  # More could not lower the error.

    def total(pixels: int) -> int:
        """Commands that are placed on too few pixels stay the worse for it."""
        fitting = round(pixels / settings.effort.placing_pixels) - under
        return count if pixels == target.area else max(1, min(count, fitting))

    def for_level(commands: int) -> Context:
        return context if commands == count else context.changed(effort=in_passing(settings.effort))

    levels = pyramid(target, lambda _, pixels: not is_large(pixels, total(pixels)))[::-1]
    # Time goes by commands, and a level that adds none still sweeps.
    work = [total(level.area) for level in levels]
    if carried and len(levels) > 1:  # It stands for the levels whose commands it has.
        last = max(sum(each <= len(carried) for each in work[:-1]) - 1, 0)
        drawing, levels, work = carried, levels[last:], [len(carried), *work[last + 1 :]]
    else:
        top = for_level(work[0]).changed(count=work[0] + under).part(0, work[0] / sum(work))
        ((drawing, _, _, palette),) = fit_whole(levels[:1], top)
        context = context.changed(palette=palette)
    drawing = drawing.after(settings.start)
    orders = np.arange(len(drawing), dtype=float) - under
    placed, done = _Placed.of(drawing, orders, np.full(len(drawing), np.inf)), 0

    for coarser, level, before, after in zip(levels, levels[1:], work, work[1:], strict=False):
        done += before
        if after > before or level is target:
            part = for_level(after).part(done / sum(work), (done + after) / sum(work))
            placed = _fit_level(placed, (coarser, level), (before, after), part, after == count)
    return placed.drawing.take(slice(under, None))


def _fit_level(
    placed: _Placed,
    levels: tuple[Target, Target],
    counts: tuple[int, int],
    context: Context,
    is_last: bool,
) -> _Placed:
    """Takes the drawing from one level and count of commands to the next."""
    (coarser, level), (before, after) = levels, counts
    settings, backend, _ = context
    total = after + settings.under
    groups = tile_phases(level, total, backend.largest_tile)
    tiles = [tile for group in groups for tile in group]
    placed = placed._replace(gains=np.full(len(placed.orders), np.inf))
    weights = quotas.by_error(tiles, placed.drawing, coarser, backend)
    if is_last and after > before and len(tiles) > 1:
        first = round(FIRST_SHARE * (after - before))
        shares = dict(zip((t.core for t in tiles), quotas.shared(first, weights), strict=True))
        effort, time_share = in_passing(settings.effort, FIRST_SHARE), FIRST_SHARE**2
        brief = context.changed(effort=effort).part(0, time_share)
        placed = _Round(brief, shares, (before, before + first), after).run(placed, groups)
        weights = quotas.by_gain(tiles, placed.boxes, placed.gains, total)
        before, context = before + first, context.part(time_share, 1)
    rest = quotas.shared(total - len(placed.orders), weights)
    shares = dict(zip((tile.core for tile in tiles), rest, strict=True))
    return _Round(context, shares, (before, after), after).run(placed, groups)


@dataclass(frozen=True)
class _Round:
    """Fits each tile of a level once."""

    context: Context
    quotas: dict[tuple[int, int, int, int], int]  # New commands, by core.
    orders: tuple[int, int]  # The range of those of the new commands.
    after: int  # The drawing's commands after this level.

    def run(self, placed: _Placed, groups: list[list[Tile]]) -> _Placed:
        finished = itertools.count(1)
        for group in groups:
            group.sort(key=lambda tile: -self.quotas[tile.core])  # So no long one comes last.
            changes, fit = [], functools.partial(self.fit, placed)
            for tile_changes in self.context.backend.map_tiles(fit, group):
                changes += tile_changes
                self.context.monitor.report(next(finished) / len(self.quotas))
            placed = _merged(placed, changes)
        return placed

    def fit(self, placed: _Placed, tiles: Sequence[Tile]) -> list[list[_Change]]:
        """A change for each tile that has any commands to fit."""
        settings, backend, monitor = self.context
        changes: list[list[_Change]] = [[] for _ in tiles]
        batch, starts, totals, added = backend.new_batch(), [], [], []
        for place, tile in enumerate(tiles):
            rows = tile.touches(placed.boxes)
            is_settled = placed.orders[rows] < SETTLED_SHARE * self.after
            own = tile.owns(placed.boxes[rows]) & ~is_settled
            if total := int(own.sum()) + self.quotas[tile.core]:
                starts.append(self._start(tile, placed, rows, own))
                batch.add(tile.pixels, starts[-1])
                totals.append(Quota(int(own.sum()), total))
                added.append((place, rows[own]))
        if totals:
            run_passes(batch, totals, self.context, monitor.check, self.orders)
        fits = results(batch, starts, settings.bases)
        for (place, removed), (drawing, orders, gains, _) in zip(added, fits, strict=True):
            moved = replace(drawing, geometry=drawing.geometry.moved(*tiles[place].origin))
            changes[place].append(_Change(removed, _Placed.of(moved, orders, gains)))
        return changes

    def _start(
        self, tile: Tile, placed: _Placed, rows: NDArray[Any], own: NDArray[Any]
    ) -> FitStart:
        settings, orders = self.context.settings, placed.orders[rows]
        boxes = np.array([tile.in_drawing(box, True) for box in (tile.core, tile.extent)])
        detail = self.quotas[tile.core] + int((own | (orders < 0)).sum())
        seed = np.random.SeedSequence([settings.seed, *self.orders, *tile.core]).generate_state(1)[
            0
        ]
        return FitStart(
            tile.cropped(placed.drawing, rows),
            orders,
            ~own,
            spacing=math.sqrt(math.prod(tile.level.size) / (self.after + settings.under)),
            pixels=pixel_budget(detail, settings.effort.placing_pixels) / tile.core_share,
            seed=int(seed),
            alpha=settings.alpha or 0,
            palette=settings.palette,
            extent=settings.lengths(tile.level.size),
            boxes=(boxes - np.tile(tile.origin, 2)).tolist(),
        )


def _merged(placed: _Placed, changes: list[_Change]) -> _Placed:
    parts = [placed, *(change.added for change in changes)]
    orders = np.concatenate([part.orders for part in parts])
    removed = [row for change in changes for row in change.removed.tolist()]
    rows = np.delete(np.arange(len(orders)), removed)
    rows = rows[np.argsort(orders[rows], kind="stable")]
    drawing = placed.drawing.with_commands_of(*(part.drawing for part in parts))
    gains, boxes = (np.concatenate(each) for each in zip(*(p[2:] for p in parts), strict=True))
    return _Placed(drawing.take(rows), orders[rows], gains[rows], boxes[rows])
