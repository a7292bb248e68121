"""A function's named parameters, and the fixed list of their values that fits choose from."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.support import checks
from strokewise.support.limits import MAX_NUMBER

Ranges = Mapping[str, tuple[float, float] | Sequence[Any]]
"""A tuple is a continuous range. A list or a `range` holds the choices of a discrete parameter."""

# Each variant costs a mask. A range has this many steps where the variants allow it.
VARIANTS, STEPS = 256, 16
NEIGHBOURS = 12  # About as many as one polishing has trials for.


class ParameterGrid:
    """Every combination of the parameters where there are few, and a seeded sample otherwise."""

    def __init__(self, ranges: Ranges, most: int = VARIANTS) -> None:
        self.axes = {name: _axis(name, values) for name, values in ranges.items()}
        self.continuous = [isinstance(values, tuple) for values in ranges.values()]
        sizes, rng = [len(axis) for axis in self.axes.values()], np.random.default_rng(0)
        if math.prod(sizes) <= most:
            grid = np.array(list(itertools.product(*map(range, sizes))), int)
        else:
            columns = [np.resize(rng.permutation(n), most)[rng.permutation(most)] for n in sizes]
            grid = np.unique(np.stack(columns, 1), axis=0)
        # Shuffled, so that the first few are a fair sample of all.
        self.steps = rng.permutation(grid)  # [variants, parameters]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> dict[str, Any]:
        steps = zip(self.axes.items(), self.steps[index], strict=True)
        return {name: axis[step] for (name, axis), step in steps}

    def describe(self) -> dict[str, Any]:
        return {
            name: {"range": [axis[0], axis[-1]]} if continuous else {"choices": axis}
            for (name, axis), continuous in zip(self.axes.items(), self.continuous, strict=True)
        }

    def features(self) -> NDArray[np.float32]:
        """A generator's input: a range as -1 to 1, and a choice as a 1 among zeros."""
        axes = zip(self.steps.T, self.axes.values(), self.continuous, strict=True)
        columns = [
            2 * steps[:, None] / (STEPS - 1) - 1 if continuous else np.eye(len(axis))[steps]
            for steps, axis, continuous in axes
        ]
        return np.hstack([np.ones((len(self), 1)), *columns]).astype(np.float32)


def nearest(points: NDArray[Any]) -> list[list[int]]:
    """For each row, the others that are most like it."""
    squares = np.square(points).sum(axis=1)
    distances = squares[:, None] - 2 * points @ points.T + squares
    # Noise breaks the ties between choices, so that polishing can reach them all.
    distances += 1e-3 * np.random.default_rng(0).random(distances.shape)
    np.fill_diagonal(distances, np.inf)
    count = min(NEIGHBOURS, len(points) - 1)
    return list(distances.argsort(axis=1)[:, :count].tolist())


def _axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, tuple) and len(values) == 2:
        low, high = (
            checks.named(ValueError, name, checks.real, v, -MAX_NUMBER, MAX_NUMBER) for v in values
        )
        if low < high:
            return [float(f"{value:.6g}") for value in np.linspace(low, high, STEPS)]
    elif isinstance(values, list | range) and 0 < len(values) <= 4096:
        plain = [value.item() if isinstance(value, np.generic) else value for value in values]
        if all(isinstance(value, str | int | float) for value in plain):
            return plain
    raise ValueError(
        f"{name} must be a (low, high) tuple, or a list of up to 4,096 numbers or strings"
    )
