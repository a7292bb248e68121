"""A drawing's commands: one at a time for people, and as arrays for the kernels."""

import reprlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise import bases, checks
from strokewise.errors import DrawingError
from strokewise.kernels import kernels
from strokewise.limits import MAX_COMMANDS, MAX_NUMBER


class Command(NamedTuple):
    basis: str
    params: tuple[float, ...]
    color: tuple[int, int, int]
    alpha: float


class CommandTable(NamedTuple):
    """A drawing holds doubles and bytes. While a fit goes on, all are unrounded floats."""

    bases: NDArray[np.int32]  # [N], the bases' numbers
    params: NDArray[Any]  # [N, MAX_PARAMS], padded with zeros
    colors: NDArray[Any]  # [N, 3]
    alphas: NDArray[Any]  # [N]

    def take(self, rows: slice | NDArray[Any]) -> "CommandTable":
        return CommandTable(
            self.bases[rows], self.params[rows], self.colors[rows], self.alphas[rows]
        )

    def moved(self, offset: NDArray[np.float64]) -> "CommandTable":
        shifts = offset[0] * (bases.KINDS == "x") + offset[1] * (bases.KINDS == "y")
        return self._replace(params=self.params + shifts[self.bases])

    def equals(self, other: "CommandTable") -> bool:
        return all(np.array_equal(getattr(self, n), getattr(other, n)) for n in self._fields)

    def commands(self) -> Iterator[Command]:
        for number, params, color, alpha in zip(*(a.tolist() for a in self), strict=True):
            basis = bases.BY_NUMBER[number]
            yield Command(basis.name, tuple(params[: len(basis.kinds)]), tuple(color), alpha)


def check_commands(commands: Iterable[Command], blend: str) -> CommandTable:
    """The table of commands that may come from anywhere."""
    alpha_range = (0, 1) if blend == "over" else (-MAX_NUMBER, MAX_NUMBER)
    numbers, params, colors, alphas = [], [], [], []
    for index, (name, values, color, alpha) in enumerate(commands):
        if index == MAX_COMMANDS:
            raise DrawingError(f"a drawing can have at most {MAX_COMMANDS:,} commands")
        field = "basis"
        try:
            basis = bases.BY_NAME[checks.one_of(name, bases.BY_NAME)]
            numbers.append(basis.number)
            field = "params"
            params.append(_check_params(values, basis))
            field = "color"
            colors.append(checks.rgb(color))
            field = "alpha"
            alphas.append(checks.real(alpha, *alpha_range))
        except ValueError as error:
            raise DrawingError(f"commands[{index}]: {field} {error}") from None
    return CommandTable(
        np.array(numbers, np.int32),
        np.array(params, np.float64).reshape(-1, kernels.MAX_PARAMS),
        np.array(colors, np.uint8).reshape(-1, 3),
        np.array(alphas, np.float64),
    )


def _check_params(values: Any, basis: bases.Basis) -> list[float]:
    count = len(basis.kinds)
    if not isinstance(values, list | tuple | np.ndarray) or len(values) != count:
        raise ValueError(f"must be {count} numbers for {basis.name}, not {reprlib.repr(values)}")
    checked = [
        checks.real(value, 0 if kind in "rw" else -MAX_NUMBER, MAX_NUMBER)
        for value, kind in zip(values, basis.kinds, strict=True)
    ]
    return checked + [0.0] * (kernels.MAX_PARAMS - count)
