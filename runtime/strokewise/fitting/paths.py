"""`bases="path"`: the controllers' shapes get more points, and then all descend together."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import PATH
from strokewise.commands.display_list import DisplayList
from strokewise.commands.paths import LINE, MOVE, QUADRATIC
from strokewise.fitting.descent import descend
from strokewise.fitting.efforts import GROWTHS, REPLACING
from strokewise.fitting.placing import place_commands
from strokewise.fitting.settings import Context, Settings
from strokewise.images.target import Target

# The share of the commands that the first round replaces, and how much of that the last does.
EXCHANGED_SHARE, LAST_EXCHANGE = 0.12, 0.3
# This share of the rounds works at half the size, in half the time, where a path still has so
# many pixels.
COARSE_SHARE, LEAST_PIXELS = 0.7, 90
# Fewer paths take less time a step, and so get up to this many times the rounds.
USUAL_PATHS, MOST_BOOST = 1024, 2


def grow_paths(placed: DisplayList, target: Target, context: Context) -> DisplayList:
    settings = context.settings
    rounds, round_steps, last_steps = GROWTHS[settings.effort.name]
    rounds = round(rounds * min(max(math.sqrt(USUAL_PATHS / settings.count), 1), MOST_BOOST))
    total = rounds * round_steps + last_steps
    drawing = _as_paths(placed, settings).after(settings.start)
    if settings.palette and isinstance(settings.palette, int):  # It has been picked by now.
        context = context.changed(palette=np.unique(placed.paints.colors, axis=0).tolist())
    seeds = descend(drawing, target, 0, True, context)
    half = target.halved() if target.area >= 4 * LEAST_PIXELS * settings.count else target
    for done in range(rounds):
        part = context.part(done * round_steps / total, (done + 1) * round_steps / total)
        level = half if done < COARSE_SHARE * rounds else target
        drawing, _, worths = descend(drawing, level, round_steps, False, part)
        share = EXCHANGED_SHARE * (1 - (1 - LAST_EXCHANGE) * done / rounds)
        drawing = _exchanged(drawing, worths, share, target, part.part(1, 1))
    last = descend(drawing, target, last_steps, True, context.part(1 - last_steps / total, 1))
    # Seeds that were all but exact can only have been shaken.
    return (last if last.error < seeds.error else seeds).drawing.take(slice(settings.under, None))


def _exchanged(
    drawing: DisplayList,
    worths: NDArray[np.float32],
    share: float,
    target: Target,
    context: Context,
) -> DisplayList:
    """The least useful commands give way to new ones on top."""
    settings = context.settings
    ranked = settings.under + np.argsort(worths[settings.under :], kind="stable")
    kept = drawing.take(np.delete(np.arange(len(drawing)), ranked[: int(share * len(ranked))]))
    return kept if len(kept) == settings.count else new_paths(kept, target, context).after(kept)


def new_paths(kept: DisplayList, target: Target, context: Context) -> DisplayList:
    """As many as the count has room for, to go on top."""
    placing = context.changed(
        start=kept, background=kept.background, carried=None, effort=REPLACING
    )
    return _as_paths(place_commands([target], placing)[0], context.settings)


def _as_paths(drawing: DisplayList, settings: Settings) -> DisplayList:
    """Commands of the seed basis become paths that draw the same."""
    geometry, seed = drawing.geometry, settings.seed_basis
    are_seeds = np.array([basis == seed for basis in geometry.bases], bool)[geometry.indices]
    corners = geometry.take(are_seeds).numbers.reshape(-1, len(seed.kinds) // 2, 2)
    params = _with_points(corners, settings.points)
    return replace(drawing, geometry=geometry.replacing(are_seeds, PATH, params))


def _with_points(corners: NDArray[np.float64], points: int) -> NDArray[np.float64]:
    """From [N, corners, 2]. The longest sides are halved, and then the longest may bend."""
    count, sides = len(corners), max(corners.shape[1], (points + 1) // 2)
    while True:
        ends = np.roll(corners, -1, axis=1)
        by_length = np.linalg.norm(ends - corners, axis=2).argsort(axis=1).argsort(axis=1)
        halfway, have = (corners + ends) / 2, corners.shape[1]
        if have == sides:
            break
        wanted = np.stack([by_length >= 0, by_length == have - 1], axis=2)
        corners = np.stack([corners, halfway], axis=2)[wanted].reshape(count, have + 1, 2)
    bends = by_length >= 2 * sides - points
    steps = np.dstack([np.where(bends, QUADRATIC, LINE), halfway, ends])
    wanted = np.ones(steps.shape, bool)
    wanted[..., 1:3] = bends[..., None]
    rest = steps[wanted].reshape(count, sides + 2 * points)
    return np.column_stack([np.full(count, MOVE), corners[:, 0], rest])
