"""Step 4: turns what the kernels fitted into commands, rounded exactly as they will be saved."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.cpu import Backend
from strokewise.bases import descriptor as bases
from strokewise.bases.variants import Marks
from strokewise.commands.table import CommandTable
from strokewise.custom.scoring import Scoring
from strokewise.drawing import Drawing
from strokewise.fitting.passes import Plan
from strokewise.images.reading import Color, Target

# Coordinates keep an eighth of a work pixel, and angles a tenth of a degree. More digits would
# lower the error by less than a thousandth of it.
STEPS_PER_PIXEL = 8
ALPHA_DECIMALS = {"over": 2, "add": 4}
REFITTED_ALPHA_DECIMALS = {"over": 3, "add": 4}


def extract(
    fitted: CommandTable, background: Sequence[float] | None, target: Target, plan: Plan
) -> Drawing:
    numbers, params, colors, alphas = fitted.arrays
    scale = max(target.work_size) / max(target.size)
    decimals = max(0, math.ceil(math.log10(STEPS_PER_PIXEL * scale)))
    # With no background, an alpha is seen as it is, so it must be able to name every level.
    digits = (ALPHA_DECIMALS if background or plan.lattice else REFITTED_ALPHA_DECIMALS)[plan.blend]
    colors, alphas = round_paints(colors, alphas, plan.blend == "add", digits)
    if plan.alpha:
        alphas[:] = plan.alpha
    table = CommandTable(
        numbers, _round_params(numbers, params, decimals, plan.lattice), colors, alphas
    )
    if fitted.customs:
        table = _with_figures(table, cast(Sequence[Scoring], fitted.customs))
    ground = None if background is None else cast(Color, tuple(map(round, background)))
    return Drawing(*target.size, plan.blend, ground, table, work_size=target.work_size)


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


def continued(start: Drawing, new: Drawing) -> Drawing:
    """`start`, and then the commands of `new`. Bases of one name share their variants."""
    figures = {marks.name: list(marks.figures) for marks in start.bases}
    numbers, params, first = new.table.bases.copy(), new.table.params.copy(), len(bases.BY_NUMBER)
    for number, marks in enumerate(new.bases, first):
        known, rows = figures.setdefault(marks.name, []), new.table.bases == number
        known += [figure for figure in marks.figures if figure not in known]
        params[rows, 4] = np.take(
            list(map(known.index, marks.figures)), params[rows, 4].astype(int)
        )
        numbers[rows] = first + list(figures).index(marks.name)
    table = CommandTable.joined([start.table, new.table._replace(bases=numbers, params=params)])
    customs = tuple(Marks(name, tuple(each)) for name, each in figures.items())
    return dataclasses.replace(new, table=table._replace(customs=customs))


def measured(drawing: Drawing, target: Target, backend: Backend) -> Drawing:
    """The drawing with its error from the target's reference."""
    reference = target.reference
    error = backend.error(drawing, reference)
    return dataclasses.replace(drawing, error=error, error_size=reference.work_size)


def round_paints(
    colors: NDArray[Any], alphas: NDArray[Any], adds: bool, decimals: int
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    wide_alphas = alphas.astype(np.float64)
    if adds:
        # The strongest channel goes to full range, so that alphas can be compared.
        strength = np.abs(colors - 128).max(axis=1, initial=1e-6) / 127
        colors = 128 + (colors - 128) / strength[:, None]
        wide_alphas *= strength
    return np.rint(colors).astype(np.uint8), wide_alphas.round(decimals)


def _round_params(
    numbers: NDArray[np.int32], params: NDArray[np.float32], decimals: int, lattice: float
) -> NDArray[np.float64]:
    wide, kinds = params.astype(np.float64), bases.kinds_of(numbers)
    if lattice:
        steps = np.rint(wide / lattice)
        rounded = lattice * np.where(np.isin(kinds, ("r", "w")), steps.clip(1), steps)
        rounded = np.where(kinds == "d", wide, rounded)
    else:
        rounded = wide.round(decimals)
    if (angles := kinds == "a").any():
        turns = np.where(numbers < len(bases.BY_NUMBER), 180, 360)[:, None]
        rounded = np.where(angles, (wide % turns).round(0 if lattice else 1), rounded)
    if (boxes := (kinds[:, 2] == "x") & (kinds[:, 4] == " ")).any():
        corners = rounded[boxes, :4].reshape(-1, 2, 2)
        rounded[boxes, :4] = np.sort(corners, axis=1).reshape(-1, 4)
    return rounded
