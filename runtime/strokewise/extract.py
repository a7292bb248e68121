"""Step 4: turns what the kernels fitted into commands, rounded exactly as they will be saved."""

import dataclasses
import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from strokewise import bases, render
from strokewise.commands import CommandTable
from strokewise.custom.figures import Marks
from strokewise.custom.scoring import Scoring
from strokewise.drawing import Drawing
from strokewise.images import Target

# Coordinates keep a twentieth of a work pixel, and angles a tenth of a degree.
STEPS_PER_PIXEL = 20
ALPHA_DECIMALS = {"over": 3, "add": 4}


def extract(
    fitted: CommandTable, background: Sequence[float], target: Target, blend: str
) -> Drawing:
    numbers, params, colors, alphas = fitted.arrays
    scale = max(target.pixels.shape[:2]) / max(target.size)
    decimals = max(0, math.ceil(math.log10(STEPS_PER_PIXEL * scale)))
    table = CommandTable(
        numbers, _round_params(numbers, params, decimals), *round_paints(colors, alphas, blend)
    )
    if fitted.customs:
        table = _with_figures(table, cast(Sequence[Scoring], fitted.customs))
    red, green, blue = (round(level) for level in background)
    return Drawing(*target.size, blend, (red, green, blue), table)


def _with_figures(table: CommandTable, scorings: Sequence[Scoring]) -> CommandTable:
    """Swaps what users' bases were scored on for the real figures of the variants in use."""
    numbers, taken = table.bases.copy(), set(bases.BY_NAME)
    marks: list[Marks] = []
    for number, scoring in enumerate(scorings, len(bases.BY_NUMBER)):
        rows = table.bases == number
        if not rows.any():
            continue
        used, table.params[rows, 4] = np.unique(table.params[rows, 4], return_inverse=True)
        numbers[rows] = len(bases.BY_NUMBER) + len(marks)
        name = scoring.basis.name
        while name in taken:
            name += "+"
        taken.add(name)
        marks.append(Marks(name, tuple(scoring.basis.figure(int(index)) for index in used)))
    return table._replace(bases=numbers, customs=tuple(marks))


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
    wide, kinds = params.astype(np.float64), bases.kinds_of(numbers)
    turns = np.where(numbers < len(bases.BY_NUMBER), 180, 360)[:, None]
    rounded = np.where(kinds == "a", (wide % turns).round(1), wide.round(decimals))
    if (boxes := (kinds[:, 2] == "x") & (kinds[:, 4] == " ")).any():
        corners = rounded[boxes, :4].reshape(-1, 2, 2)
        rounded[boxes, :4] = np.sort(corners, axis=1).reshape(-1, 4)
    return rounded
