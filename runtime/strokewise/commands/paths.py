"""A path's numbers are steps. Each is a code, and then what that code takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.kernels import kernels
from strokewise.support.limits import MAX_PATH_NUMBERS

MOVE, LINE, QUADRATIC, CUBIC, GRADIENT = range(5)
CODE, CHANGE = b"kc"  # The kinds of a step's code, and of a gradient's change of colour.
GRADIENT_NUMBERS = 8


def path_length(params: Any) -> int:
    if not isinstance(params, list | tuple | np.ndarray) or not len(params):
        raise ValueError("must be a list of numbers that starts with a move: 0, x, y")
    if len(params) > MAX_PATH_NUMBERS:
        raise ValueError(f"must be at most {MAX_PATH_NUMBERS:,} numbers")
    return len(params)


def check_path(params: Sequence[float] | NDArray[Any], blend: str) -> None:
    """Of numbers that are finite. It raises ValueError."""
    path_length(params)
    row = np.asarray(params, np.float64)[None]
    if not len(changes := row[kernels.path_kinds(row) == CHANGE]):
        return
    if blend != "over":
        raise ValueError("can have a gradient only with blend 'over'")
    if (abs(changes) > 255).any() or (changes % 1).any():
        raise ValueError("must end a gradient with three whole numbers from -255 to 255")


def gradients(
    params: NDArray[np.float64], colors: NDArray[Any]
) -> dict[int, tuple[list[float], NDArray[np.uint8]]]:
    """By row, of the paths that are not flat: its two points, and the colour at the second."""
    found = {}
    for row in np.flatnonzero(kernels.path_kinds(params)[:, -1] == CHANGE).tolist():
        line, change = params[row, -7:-3].tolist(), params[row, -3:]
        if line[:2] != line[2:]:
            found[row] = line, np.clip(colors[row] + change, 0, 255).astype(np.uint8)
    return found
