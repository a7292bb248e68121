"""Fits a large image: its top level whole, and then each finer level a tile at a time."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.commands import CommandTable
from strokewise.images import Target
from strokewise.kernels import kernels
from strokewise.large.tiles import Tile, phases, pyramid
from strokewise.monitor import Monitor
from strokewise.passes import Plan, pixel_budget, run_passes, run_plan
from strokewise.render import render_table
from strokewise.threads import map_in_order

# Up to here an image is fitted whole, in about 100 MB and in steps that take well under a second.
WHOLE_PIXELS, WHOLE_COMMANDS = 500_000, 5_000
# Larger tiles waste less on margins. Smaller ones give threads more to share.
LARGEST_SIDE, SMALLEST_SIDE, TILES_WANTED = 560, 320, 16
TILE_COMMANDS = 3_000
# In spacings of the commands. Few shapes reach further than this from their centres.
MARGIN_SPACINGS = 2.5
# The earliest commands are few, large and mostly hidden. Tiles paint them once and leave them.
SETTLED_SHARE = 1 / 32


class _Sheet(NamedTuple):
    """All the commands so far, in the order of painting."""

    table: CommandTable
    orders: NDArray[np.float64]  # About each command's place in the finished drawing.
    boxes: NDArray[np.float32]


class _Change(NamedTuple):
    removed: NDArray[np.intp]
    added: _Sheet


def is_large(pixels: int, count: int) -> bool:
    return pixels > WHOLE_PIXELS or count > WHOLE_COMMANDS


def tile_phases(level: Target, commands: int) -> list[list[Tile]]:
    spacing = math.sqrt(level.area / commands)
    side = np.clip(math.sqrt(level.area / TILES_WANTED), SMALLEST_SIDE, LARGEST_SIDE)
    side = min(side, spacing * math.sqrt(TILE_COMMANDS))
    return phases(level, side, int(np.clip(MARGIN_SPACINGS * spacing, 12, max(side / 4, 12))))


def fit_large(
    target: Target, plan: Plan, threads: int, monitor: Monitor
) -> tuple[CommandTable, Sequence[float]]:
    """The commands, unrounded, and the background."""
    count = min(plan.count, 3 * target.area)  # More could not lower the error.
    # Every level has the same pixels for each command, until all the commands are placed.
    density = min(target.area / count, plan.effort.placing_pixels)

    def total(pixels: int) -> int:
        return max(1, min(count, round(pixels / density)))

    top, *finer = pyramid(target, lambda _, pixels: not is_large(pixels, total(pixels)))[::-1]
    # Time goes by commands, and a level that adds none still sweeps.
    work = [total(level.area) for level in (top, *finer)]
    done = 0

    def report(share: float) -> None:
        monitor.report((done + share) / sum(work))

    batch = run_passes(
        [top], dataclasses.replace(plan, count=work[0]), lambda x: report(x * work[0])
    )
    arrays, _, background = batch.commands(0)
    batch.clear()
    table = CommandTable(*arrays, plan.customs)
    sheet = _Sheet(table, np.arange(len(table.bases), dtype=float), kernels.bounds(table.native))
    plan = dataclasses.replace(plan, background=background)

    for coarser, level, level_total, before in zip(
        [top, *finer], finer, work[1:], work, strict=False
    ):
        done += before
        if level_total == before and level is not target:
            continue
        groups = tile_phases(level, level_total)
        tiles = [tile for group in groups for tile in group]
        quotas = _quotas(
            tiles, _squared_errors(sheet, coarser, plan, threads), level_total - len(sheet.orders)
        )
        step = _LevelFit(
            plan,
            dict(zip((t.core for t in tiles), quotas, strict=True)),
            before,
            level_total,
            monitor,
        )
        finished = 0
        for group in groups:
            group.sort(
                key=lambda tile: -step.quotas[tile.core]
            )  # No thread is left a long one last.
            changes = []
            for change in map_in_order(
                functools.partial(step.fit, sheet), group, threads, len(group)
            ):
                changes.append(change)
                finished += 1
                report(level_total * finished / len(tiles))
            sheet = _merged(sheet, changes)
    return sheet.table, background


@dataclasses.dataclass(frozen=True)
class _LevelFit:
    plan: Plan
    quotas: dict[tuple[int, int, int, int], int]  # New commands, by core.
    before: int  # The drawing's commands before this level and after it.
    after: int
    monitor: Monitor

    def fit(self, sheet: _Sheet, tile: Tile) -> _Change:
        rows = tile.touches(sheet.boxes)
        own = tile.owns(sheet.boxes[rows]) & (sheet.orders[rows] >= SETTLED_SHARE * self.after)
        existing, quota = int(own.sum()), self.quotas[tile.core]
        if existing + quota == 0:
            return _Change(
                rows[:0], _Sheet(sheet.table.take(rows[:0]), sheet.orders[:0], sheet.boxes[:0])
            )

        level, origin, plan = tile.level, tile.origin, self.plan
        core, allowed = (
            (tile.in_drawing(b, True) - np.tile(origin, 2)).tolist()
            for b in (tile.core, tile.extent)
        )
        nearby = sheet.table.take(rows).moved(-origin)
        x0, y0, x1, y1 = tile.core
        core_pixels = pixel_budget(existing + quota, plan.effort.placing_pixels)
        seed = np.random.SeedSequence([plan.seed, self.after, *tile.core]).generate_state(1)[0]
        batch = kernels.Batch([custom.native for custom in plan.customs])
        batch.add(
            tile.pixels,
            *tile.size,
            kernels.Blend.__members__[plan.blend],
            plan.background,
            int(seed),
            math.sqrt(level.size[0] * level.size[1] / self.after),
            core_pixels * tile.pixels.size / (3 * (x1 - x0) * (y1 - y0)),
            (nearby.native, sheet.orders[rows], ~own, core, allowed),
        )
        plan = dataclasses.replace(plan, count=existing + quota)
        run_plan(batch, plan, self.monitor.check, existing, (self.before, self.after))
        arrays, orders, _ = batch.commands(0)
        batch.clear()
        table = CommandTable(*arrays, plan.customs).moved(origin)
        return _Change(rows[own], _Sheet(table, orders, kernels.bounds(table.native)))


def _squared_errors(sheet: _Sheet, level: Target, plan: Plan, threads: int) -> NDArray[Any]:
    """At half the level's size. Finer detail and noise are beyond the next level's shapes too."""
    height, width, _ = level.pixels.shape
    size = (width + 1) // 2, (height + 1) // 2
    picture = render_table(sheet.table, plan.background, plan.blend, level.size, size, threads)
    difference = picture[..., :3] - kernels.shrink(level.pixels, *size).astype(np.float32)
    return np.asarray(np.einsum("ijk,ijk->ij", difference, difference))


def _quotas(tiles: list[Tile], errors: NDArray[Any], commands: int) -> list[int]:
    """Shares by the error that is left. That keeps the last command's gain about equal all over."""
    height, width, _ = tiles[0].level.pixels.shape
    scale = np.tile([errors.shape[1] / width, errors.shape[0] / height], 2)
    boxes = (np.rint(scale * tile.core).astype(int) for tile in tiles)
    shares = np.cumsum([errors[y0:y1, x0:x1].sum(dtype=float) + 1e-3 for x0, y0, x1, y1 in boxes])
    ends = np.rint(max(commands, 0) * shares / shares[-1]).astype(int)
    return [int(quota) for quota in np.diff(ends, prepend=0)]


def _merged(sheet: _Sheet, changes: list[_Change]) -> _Sheet:
    parts = [sheet, *(change.added for change in changes)]
    orders = np.concatenate([part.orders for part in parts])
    rows = np.delete(np.arange(len(orders)), np.concatenate([change.removed for change in changes]))
    rows = rows[np.argsort(orders[rows], kind="stable")]
    bases, params, colors, alphas = map(
        np.concatenate, zip(*(part.table.arrays for part in parts), strict=True)
    )
    table = CommandTable(bases, params, colors, alphas, sheet.table.customs)
    return _Sheet(table.take(rows), orders[rows], np.concatenate([p.boxes for p in parts])[rows])
