"""Step 4: turns what the kernels fitted into commands, rounded exactly as they will be saved."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from strokewise import bases, render
from strokewise.commands import CommandTable
from strokewise.drawing import Drawing
from strokewise.images import Target

# Coordinates keep a twentieth of a work pixel, and angles a tenth of a degree.
STEPS_PER_PIXEL = 20
ALPHA_DECIMALS = {"over": 3, "add": 4}

_IS_ANGLE = bases.KINDS == "a"
_IS_BOX = np.array([basis.kinds == "xyxy" for basis in bases.BY_NUMBER])


def extract(
    fitted: CommandTable, background: Sequence[float], target: Target, blend: str
) -> Drawing:
    numbers, params, colors, alphas = fitted
    scale = max(target.pixels.shape[:2]) / max(target.size)
    decimals = max(0, math.ceil(math.log10(STEPS_PER_PIXEL * scale)))
    table = CommandTable(
        numbers, _round_params(numbers, params, decimals), *round_paints(colors, alphas, blend)
    )
    red, green, blue = (round(level) for level in background)
    return Drawing(*target.size, blend, (red, green, blue), table)


def measured(drawing: Drawing, target: Target, threads: int = 1) -> Drawing:
    """The drawing with its error from `target`."""
    height, width, _ = target.pixels.shape
    error = render.error(drawing, target.pixels, threads)
    return dataclasses.replace(drawing, error=error, work_size=(width, height))


def round_paints(
    colors: NDArray[np.floating], alphas: NDArray[np.floating], blend: str
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    wide_alphas = alphas.astype(np.float64)
    if blend == "add":
        # The strongest channel goes to full range, so that alphas can be compared.
        strength = np.abs(colors - 128).max(axis=1, initial=1e-6) / 127
        colors = 128 + (colors - 128) / strength[:, None]
        wide_alphas *= strength
    return np.rint(colors).astype(np.uint8), wide_alphas.round(ALPHA_DECIMALS[blend])


def _round_params(
    numbers: NDArray[np.int32], params: NDArray[np.float32], decimals: int
) -> NDArray[np.float64]:
    wide = params.astype(np.float64)
    rounded = np.where(_IS_ANGLE[numbers], (wide % 180).round(1), wide.round(decimals))
    if (boxes := _IS_BOX[numbers]).any():
        corners = rounded[boxes, :4].reshape(-1, 2, 2)
        rounded[boxes, :4] = np.sort(corners, axis=1).reshape(-1, 4)
    return rounded
