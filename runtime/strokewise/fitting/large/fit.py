"""Fits a large image: its top level whole, and then each finer level a tile at a time."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.backends.cpu import Backend
from strokewise.commands.table import CommandTable
from strokewise.drawing import Drawing
from strokewise.fitting.large.tiles import Tile, phases, pyramid
from strokewise.fitting.passes import Plan, Quota, pixel_budget, run_passes, run_plan
from strokewise.images.reading import Color, Target
from strokewise.kernels import kernels
from strokewise.support.monitor import Monitor

# Up to here an image is fitted whole, in about 100 MB and in steps that take well under a second.
WHOLE_PIXELS, WHOLE_COMMANDS = 500_000, 5_000
# Smaller tiles give threads more to share.
SMALLEST_SIDE, TILES_WANTED = 320, 16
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


def tile_phases(
    level: Target, commands: int, largest: int = Backend.largest_tile
) -> list[list[Tile]]:
    spacing = math.sqrt(level.area / commands)
    side = min(max(math.sqrt(level.area / TILES_WANTED), SMALLEST_SIDE), largest)
    side = min(side, spacing * math.sqrt(TILE_COMMANDS))
    return phases(level, side, int(np.clip(MARGIN_SPACINGS * spacing, 12, max(side / 4, 12))))


def fit_large(
    target: Target, plan: Plan, monitor: Monitor
) -> tuple[CommandTable, Sequence[float] | None]:
    """The new commands, unrounded, and the background."""
    count = min(plan.count, 3 * target.area)  # More could not lower the error.
    # Every level has the same pixels for each command, until all the commands are placed.
    density = min(target.area / (count + plan.under), plan.effort.placing_pixels)

    def total(pixels: int) -> int:
        return max(1, min(count, round(pixels / density) - plan.under))

    top, *finer = pyramid(target, lambda _, pixels: not is_large(pixels, total(pixels)))[::-1]
    # Time goes by commands, and a level that adds none still sweeps.
    work = [total(level.area) for level in (top, *finer)]
    done = 0

    def report(share: float) -> None:
        monitor.report((done + share) / sum(work))

    # Tiles start between the points of a lattice, so rounding to it is left to the extraction.
    plan = dataclasses.replace(plan, lattice=0)
    batch = run_passes(
        [top], dataclasses.replace(plan, count=work[0]), lambda x: report(x * work[0])
    )
    arrays, _, background = batch.commands(0)
    palette = batch.palette(0) if plan.palette else ()
    batch.clear()
    table = CommandTable(*arrays, plan.customs)
    if plan.start is not None:
        table = CommandTable.joined([plan.start, table])
    orders = np.arange(len(table.bases), dtype=float) - plan.under
    sheet = _Sheet(table, orders, kernels.bounds(table.native))
    plan = dataclasses.replace(plan, background=background, palette=palette)

    for coarser, level, level_total, before in zip(
        [top, *finer], finer, work[1:], work, strict=False
    ):
        done += before
        if level_total == before and level is not target:
            continue
        groups = tile_phases(level, level_total + plan.under, plan.backend.largest_tile)
        tiles = [tile for group in groups for tile in group]
        wanted = level_total + plan.under - len(sheet.orders)
        shares = _quotas(tiles, _squared_errors(sheet, coarser, plan), wanted)
        quotas = dict(zip((tile.core for tile in tiles), shares, strict=True))
        step = _LevelFit(plan, quotas, before, level_total, monitor)
        finished = 0
        for group in groups:
            group.sort(key=lambda tile: -step.quotas[tile.core])  # So no long one comes last.
            changes = []
            for change in plan.backend.map_tiles(functools.partial(step.fit, sheet), group):
                changes.append(change)
                finished += 1
                report(level_total * finished / len(tiles))
            sheet = _merged(sheet, changes)
    return sheet.table.take(slice(plan.under, None)), background


@dataclasses.dataclass(frozen=True)
class _LevelFit:
    plan: Plan
    quotas: dict[tuple[int, int, int, int], int]  # New commands, by core.
    before: int  # The drawing's commands before this level and after it.
    after: int
    monitor: Monitor

    def fit(self, sheet: _Sheet, tiles: Sequence[Tile]) -> list[_Change]:
        nothing = _Sheet(sheet.table.take(slice(0)), sheet.orders[:0], sheet.boxes[:0])
        changes = [_Change(np.zeros(0, np.intp), nothing)] * len(tiles)
        batch, quotas, added = self.plan.new_batch(), [], []
        for place, tile in enumerate(tiles):
            rows = tile.touches(sheet.boxes)
            own = tile.owns(sheet.boxes[rows]) & (sheet.orders[rows] >= SETTLED_SHARE * self.after)
            if total := int(own.sum()) + self.quotas[tile.core]:
                self._add(batch, tile, sheet, rows, ~own, total)
                quotas.append(Quota(int(own.sum()), total))
                added.append((place, rows[own]))
        if quotas:
            run_plan(batch, self.plan, quotas, self.monitor.check, (self.before, self.after))
        for index, (place, removed) in enumerate(added):
            arrays, orders, _ = batch.commands(index)
            table = CommandTable(*arrays, self.plan.customs).moved(tiles[place].origin)
            changes[place] = _Change(removed, _Sheet(table, orders, kernels.bounds(table.native)))
        batch.clear()
        return changes

    def _add(
        self,
        batch: kernels.Batch,
        tile: Tile,
        sheet: _Sheet,
        rows: NDArray[np.intp],
        frozen: NDArray[np.bool_],
        total: int,
    ) -> None:
        plan, origin, (width, height) = self.plan, tile.origin, tile.level.size
        core, allowed = (
            (tile.in_drawing(b, True) - np.tile(origin, 2)).tolist()
            for b in (tile.core, tile.extent)
        )
        nearby = sheet.table.take(rows).moved(-origin)
        detail = total + int((sheet.orders[rows] < 0).sum())
        seed = np.random.SeedSequence([plan.seed, self.after, *tile.core]).generate_state(1)[0]
        batch.add(
            tile.pixels,
            *tile.size,
            background=plan.background,
            fit_background=False,
            seed=int(seed),
            spacing=math.sqrt(width * height / (self.after + plan.under)),
            pixels=pixel_budget(detail, plan.effort.placing_pixels) / tile.core_share,
            surroundings=(nearby.native, sheet.orders[rows], frozen, (core, allowed)),
            palette=plan.palette,
        )


def _squared_errors(sheet: _Sheet, level: Target, plan: Plan) -> NDArray[Any]:
    """At half the level's size. Finer detail and noise are beyond the next level's shapes too."""
    half = level.halved()
    so_far = Drawing(*level.size, plan.blend, cast(Color | None, plan.background), sheet.table)
    picture, wanted = plan.backend.render(so_far, half.work_size), np.asarray(half.pixels)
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


def _merged(sheet: _Sheet, changes: list[_Change]) -> _Sheet:
    parts = [sheet, *(change.added for change in changes)]
    orders = np.concatenate([part.orders for part in parts])
    rows = np.delete(np.arange(len(orders)), np.concatenate([change.removed for change in changes]))
    rows = rows[np.argsort(orders[rows], kind="stable")]
    table = CommandTable.joined([part.table for part in parts])
    return _Sheet(table.take(rows), orders[rows], np.concatenate([p.boxes for p in parts])[rows])
