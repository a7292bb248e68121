"""`bases="facet"`: triangles that tile the image."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.cpu import on_cpu
from strokewise.backends.protocol import Fitted, results
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry, Paints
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
    target = target.resized(within(target.work_size, MOST_PIXELS))
    settings = context.settings
    corners = corners_of(grown_mesh(target, context), target, settings)
    # A goal tries counts that are too few for the extent.
    corners = corners[_longest(corners) <= settings.lengths(target.size)[1]][: settings.count]
    return painted(unpainted(corners, target, settings), target, context).drawing


def unpainted(corners: NDArray[np.float64], target: Target, settings: Settings) -> DisplayList:
    geometry = Geometry.of(settings.bases[0], corners.reshape(-1, 6))
    paints = Paints(np.full((len(corners), 3), 128.0), np.full(len(corners), settings.alpha))
    background = None if target.transparent else settings.background or (128,) * 3
    return DisplayList(*target.size, "over", background, geometry, paints)


def painted(mesh: DisplayList, target: Target, context: Context) -> Fitted:
    settings, backend, _ = context
    # Sweeps that move nothing solve the paints under any rules, and drop facets that do no good.
    start = fit_start(target, replace(settings, carried=mesh))._replace(pixels=math.inf)
    batch = on_cpu(backend.new_batch())
    batch.add(target.pixels, start._replace(extent=(0, math.inf)))
    if settings.quantisation.is_coarse:
        batch.round_to(settings.quantisation.lattice, settings.quantisation.color_step / 255)
    for _ in range(PAINT_SWEEPS):
        batch.sweep(0, 0, 0)
    return results(batch, [start], settings.bases)[0]


def _overlap(size: Size, settings: Settings) -> float:
    return min(OVERLAP * max(max(size) / OVERLAP_SIDE, 1), settings.lengths(size)[1] / 25)


def grown_mesh(target: Target, context: Context) -> kernels.Mesh:
    settings, _, monitor = context
    scales = np.divide(target.size, target.work_size)
    (least, most), overlap = settings.lengths(target.size), _overlap(target.size, settings)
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
    return mesh


def corners_of(mesh: kernels.Mesh, target: Target, settings: Settings) -> NDArray[np.float64]:
    """[facets, 3, 2], in the input's pixels."""
    scales, overlap = np.divide(target.size, target.work_size), _overlap(target.size, settings)
    grown, exact = (mesh.result(each) * scales for each in (overlap / scales.max(), 0))
    return np.where(
        _longest(grown)[:, None, None] <= settings.lengths(target.size)[1], grown, exact
    )


def _longest(corners: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1))
