"""What every kind of command needs to get from one frame to the next."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.protocol import FitStart
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry
from strokewise.fitting.passes import fit_start
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.pixels import Pixels
from strokewise.tasks.frames.cast import Cast

# All tuned on clips that were made of the training images. The first two are at a steadiness of 1.
STILL_WORTH = 1.5  # What a still pixel's change counts for, beside its error.
LEAST_GAIN = 0.001  # Of a change, as a share of the error that is left for each command.
# By the share of a command's box that is live: it may change, it may come or go, and it starts
# from where the motion takes it.
LOOSE, EXCHANGED, CARRIED = 0.1, 0.5, 0.7
# Motion is read this far from a shape's centre to its corners, which often lie on other things.
REACH = 0.4
# A corner that would move further than this from its centre's way is on something else: in work
# pixels, and as a share of its distance.
LEAST_WARP, WARP_SHARE = 1, 0.05
LEAST_SHIFT = 0.3  # In work pixels. Less may be noise.
# Shares of the live commands: the new ones that are tried, and the most that are sent off.
TRIED, MOST_LEAVING = 0.15, 0.06
# One is sent off if a new one would gain this much of what it does. That will gain more in time.
RIVALRY = 0.3


class Shown(NamedTuple):
    """The commands of a frame, unrounded."""

    drawing: DisplayList
    cast: Cast

    def take(self, rows: NDArray[Any]) -> "Shown":
        return Shown(self.drawing.take(rows), self.cast.take(rows))


@dataclass(frozen=True)
class Step:
    before: DisplayList
    last_frame: Target
    frame: Target
    footage: kernels.Footage
    misfit: float  # What the motion does not explain, in levels.
    steadiness: float
    context: Context

    @cached_property
    def _picture(self) -> Pixels:
        return self.context.backend.render(self.before, self.frame.work_size)

    @property
    def upheaval(self) -> float:
        """The misfit, as a share of the error that the last drawing left."""
        squares = kernels.squared_error(self._picture, self.last_frame.pixels, False)
        return self.misfit / max(math.sqrt(squares / (3 * self.frame.area)), 1)

    @cached_property
    def target(self) -> Target:
        """The frame, drawn towards the last picture where it is still."""
        pixels = self.footage.aim(self._picture, STILL_WORTH * self.steadiness)
        return replace(self.frame, pixels=pixels, finer=None)

    @property
    def least_gain(self) -> float:
        return LEAST_GAIN * self.steadiness

    @cached_property
    def _scales(self) -> NDArray[np.float64]:
        return np.divide(self.frame.work_size, self.frame.size)

    @property
    def live_share(self) -> float:
        return float(self.footage.live_shares(np.array([[0, 0, *self.frame.work_size]]))[0])

    def live_shares(self, geometry: Geometry) -> NDArray[np.float32]:
        return self.footage.live_shares(kernels.bounds(geometry.native) * np.tile(self._scales, 2))

    def start(self, drawing: DisplayList, frozen: NDArray[np.bool_]) -> FitStart:
        """The background shows everywhere, so it changes only if most of the picture does."""
        start = fit_start(self.target, replace(self.context.settings, carried=drawing))
        is_loose = start.fit_background and self.live_share > CARRIED
        return start._replace(frozen=frozen, fit_background=is_loose)

    def shifts(self, geometry: Geometry) -> NDArray[np.float64]:
        """How the motion changes each number."""
        owners = np.arange(len(geometry.indices)).repeat(geometry.lengths)
        xs = np.flatnonzero(geometry.kinds() == ord("x"))
        pairs, owners = np.c_[xs, xs + 1], owners[xs]
        points = geometry.numbers[pairs] * self._scales
        sums = [np.bincount(owners, column) for column in points.T]
        centres = (np.transpose(sums) / np.bincount(owners)[:, None])[owners]
        motion = self.footage.motion_at(centres).astype(float)
        if not self.context.settings.extent:  # With one, a shape must keep its size.
            warp = self.footage.motion_at(centres + REACH * (points - centres)) - motion
            most = LEAST_WARP + WARP_SHARE * np.linalg.norm(points - centres, axis=1, keepdims=True)
            trust = most / np.maximum(np.linalg.norm(warp, axis=1, keepdims=True), most)
            motion += warp * trust**2
        inside = centres.clip(0, np.subtract(self.frame.work_size, 1))
        is_clear = np.bincount(owners, abs(motion).max(axis=1, initial=0) > LEAST_SHIFT) > 0
        moves = is_clear[owners] & (self.footage.live_shares(np.tile(inside, 2)) > 0)
        shifts = np.zeros(len(geometry.numbers))
        shifts[pairs] = motion * moves[:, None] / self._scales
        return shifts

    def most_new(self, shown: Shown, frozen: NDArray[np.bool_]) -> int:
        """How many new commands to try."""
        room = self.context.settings.count - len(shown.drawing)
        return room + math.ceil(TRIED * np.count_nonzero(~frozen))

    def exchange(
        self, shown: Shown, gains: NDArray[Any], new: Geometry, new_gains: NDArray[Any]
    ) -> tuple[Cast, NDArray[np.bool_]]:
        """Sends off commands that new ones would beat, and picks those for which there is room."""
        cast, room = shown.cast, self.context.settings.count - len(shown.drawing)
        ranked = np.argsort(-new_gains, kind="stable")
        ranked = ranked[self.live_shares(new)[ranked] > EXCHANGED]
        are_kept = np.isin(np.arange(len(new_gains)), ranked[:room])
        are_free = self.live_shares(shown.drawing.geometry) > EXCHANGED
        (rows,) = (are_free & ~cast.are_arriving & ~cast.are_leaving).nonzero()
        rows = rows[np.argsort(gains[rows], kind="stable")[: math.ceil(MOST_LEAVING * len(rows))]]
        if not len(ranked):
            return cast, are_kept
        rivals = ranked.take(np.arange(len(rows)) + min(room, len(ranked)) // 2, mode="clip")
        return cast.sending_off(rows[RIVALRY * gains[rows] < new_gains[rivals]]), are_kept


def shifted(geometry: Geometry, shifts: NDArray[np.float64], rows: NDArray[np.bool_]) -> Geometry:
    return geometry._replace(numbers=geometry.numbers + shifts * rows.repeat(geometry.lengths))


def with_changes(
    drawing: DisplayList, frozen: NDArray[np.bool_], changed: DisplayList
) -> DisplayList:
    """`changed` has the commands that were not frozen, and then any new ones."""
    count, loose = len(drawing), np.count_nonzero(~frozen)
    rows = np.r_[
        np.where(frozen, np.arange(count), count + (~frozen).cumsum() - 1),
        count + loose : count + len(changed),
    ]
    return changed.with_commands_of(drawing, changed).take(rows.astype(np.intp))
