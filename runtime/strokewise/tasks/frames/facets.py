"""Following with facets: their corners move, and a few are used again elsewhere."""

import math
from dataclasses import replace

import numpy as np

from strokewise.backends.protocol import results
from strokewise.commands.table import Paints
from strokewise.fitting import facets
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.tasks.frames.cast import SETTLED, Cast
from strokewise.tasks.frames.step import Shown, Step, with_changes

ROUNDS = {"oneshot": 1, "fast": 2, "normal": 4, "best": 16}
STEP = 0.15  # As a share of an edge.
GAIN_SCALE = 10  # A corner moves six facets at once, and every try of it is taken if it gains.


class Facets:
    _mesh: kernels.Mesh

    def start(self, frame: Target, cast: Cast, context: Context) -> Shown:
        self._mesh, settings = facets.grown_mesh(frame, context), context.settings
        mesh = facets.unpainted(facets.corners_of(self._mesh, frame, settings), frame, settings)
        fitted = facets.painted(mesh, frame, context)
        # Those that do no good yet stay, unseen, since they may in a later frame.
        are_unseen = ~np.isin(np.arange(len(mesh)), fitted.orders)
        mesh = replace(mesh, paints=Paints(mesh.paints.colors, np.zeros(len(mesh))))
        drawing = with_changes(mesh, are_unseen, fitted.drawing)
        return Shown(drawing, cast.with_more(len(drawing), SETTLED))

    def follow(self, shown: Shown, step: Step) -> Shown:
        (drawing, cast), settings, places = shown, step.context.settings, self._mesh.places()
        inside = places.clip(0, np.subtract(step.frame.work_size, 1))
        are_live = step.footage.live_shares(np.tile(inside, 2)) > 0
        effort = STEP, ROUNDS[settings.effort.name], GAIN_SCALE * step.least_gain
        shifts = step.footage.motion_at(places)
        reborn = self._mesh.follow(step.target.pixels, shifts, are_live, *effort)
        corners = facets.corners_of(self._mesh, step.frame, settings)
        geometry = drawing.geometry._replace(numbers=corners.ravel())
        drawing, frozen = replace(drawing, geometry=geometry), step.live_shares(geometry) == 0

        start = step.start(drawing, frozen)._replace(pixels=math.inf, extent=(0, math.inf))
        (batch := kernels.Batch()).add(step.target.pixels, start)
        no_others, ones = np.zeros(len(drawing), bool), np.ones(len(drawing))
        are_new = np.isin(np.arange(len(drawing)), reborn)
        sweeper = kernels.SteadySweeper(geometry.native, no_others, ones, ones, are_new)
        for _ in range(1 + bool(reborn)):  # Neighbours overlap, so a new one's old colour misleads.
            sweeper.sweep(batch, 0, 0, step.least_gain, 1)
        changed = results(batch, [start], settings.bases)[0].drawing
        return Shown(with_changes(drawing, frozen, changed), cast.renewed(are_new))
