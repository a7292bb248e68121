"""`bases="facet"`: triangles that tile the image."""

import math
from dataclasses import replace

import numpy as np

from strokewise.backends.cpu import on_cpu
from strokewise.backends.protocol import results
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry, Paints, offsets_of
from strokewise.fitting.passes import fit_start
from strokewise.fitting.settings import Context, Settings
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.errors import OptionError
from strokewise.support.pixels import Size, within

MOST_PIXELS = 2_000_000  # It works on the whole image at once.
# The mesh grows by this factor between relaxations. It gives up after so many tries in vain.
GROWTH, MOST_STALLS = 1.25, 3
# Relaxations of the whole mesh, and their first and last steps as shares of an edge.
LAST_ROUNDS, FIRST_STEP, LAST_STEP = {"oneshot": 1, "fast": 4, "normal": 16, "best": 80}, 0.3, 0.06
# Antialiasing would show the background between facets. This is in pixels, at up to that size.
OVERLAP, OVERLAP_SIDE = 0.9, 1024
AREA_SHARE = 0.15  # What a facet covers of the square of the longest length, on average.
PAINT_SWEEPS = 3


def require_enough_facets(settings: Settings, size: Size) -> None:
    most = max(settings.lengths(size)[1], 1e-3)
    needed = math.ceil(math.prod(size) / (AREA_SHARE * most**2))
    if settings.has_facets and most < math.hypot(*size) and settings.count < needed:
        raise OptionError(f"facets of that extent need a count of {needed:,} to tile the image")


def place_facets(target: Target, context: Context) -> DisplayList:
    settings, backend, _ = context
    target = target.resized(within(target.work_size, MOST_PIXELS))
    corners = _mesh(target, context).reshape(-1, 6)
    count, zeros = len(corners), np.zeros(len(corners), np.int32)
    geometry = Geometry(settings.bases, zeros, zeros, offsets_of(zeros + 6), corners.ravel())
    paints = Paints(np.full((count, 3), 128.0), np.full(count, settings.alpha))
    mesh = DisplayList(*target.size, "over", settings.background or (128,) * 3, geometry, paints)
    mesh = replace(mesh, background=None) if target.transparent else mesh

    # Sweeps that move nothing solve the paints under any rules, and drop facets that do no good.
    start = fit_start(target, replace(settings, carried=mesh))._replace(pixels=math.inf)
    batch = on_cpu(backend.new_batch())
    batch.add(target.pixels, start._replace(extent=(0, math.inf)))
    if settings.quantisation.is_coarse:
        batch.round_to(settings.quantisation.lattice, settings.quantisation.color_step / 255)
    for _ in range(PAINT_SWEEPS):
        batch.sweep(0, 0, 0)
    return results(batch, [start], settings.bases)[0].drawing


def _mesh(target: Target, context: Context) -> np.ndarray:
    """[facets, 3, 2], in the input's pixels."""
    settings, _, monitor = context
    scales = np.divide(target.size, target.work_size)
    least, most = settings.lengths(target.size)
    overlap = min(OVERLAP * max(max(target.size) / OVERLAP_SIDE, 1), most / 25)
    extent = least / scales.min(), max((most - 3 * overlap) / scales.max(), least / scales.min())
    mesh, stalls = kernels.Mesh(target.pixels, extent, settings.seed), 0
    while stalls < MOST_STALLS and (before := len(mesh)) < settings.count:
        mesh.split(min(math.ceil(GROWTH * before) + 1, settings.count))
        mesh.relax(FIRST_STEP)
        stalls += len(mesh) < before + 1 + before // 100
        monitor.report(len(mesh) / settings.count / 2)
    rounds = LAST_ROUNDS[settings.effort.name]
    for done, step in enumerate(np.geomspace(LAST_STEP, FIRST_STEP, rounds)[::-1].tolist()):
        mesh.relax(step)
        monitor.report(0.5 + done / rounds / 2)
    grown, exact = (mesh.result(each) * scales for each in (overlap / scales.max(), 0))
    corners = np.where(_longest(grown)[:, None, None] <= most, grown, exact)
    # A goal tries counts that are too few for the extent.
    return np.asarray(corners[_longest(corners) <= most][: settings.count])


def _longest(corners: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1))
