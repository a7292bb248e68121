"""A drawing's commands: one at a time for people, and as arrays for the kernels."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from strokewise import bases, checks
from strokewise.custom.figures import KINDS, Marks
from strokewise.errors import DrawingError
from strokewise.kernels import kernels
from strokewise.limits import MAX_COMMANDS, MAX_NUMBER


class Command(NamedTuple):
    basis: str
    params: tuple[float, ...]
    color: tuple[int, int, int]
    alpha: float


class Custom(Protocol):
    """A user's basis, as the kernels know it."""

    @property
    def native(self) -> kernels.Family: ...


class CommandTable(NamedTuple):
    """A drawing holds doubles and bytes. While a fit goes on, all are unrounded floats."""

    bases: NDArray[np.int32]  # [N]: the built-in bases' numbers, and then those of `customs`
    params: NDArray[Any]  # [N, MAX_PARAMS], padded with zeros
    colors: NDArray[Any]  # [N, 3]
    alphas: NDArray[Any]  # [N]
    customs: tuple[Custom, ...] = ()

    @property
    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        return self.bases, self.params, self.colors, self.alphas

    @property
    def native(
        self,
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any], list[kernels.Family]]:
        return *self.arrays, [custom.native for custom in self.customs]

    @property
    def marks(self) -> tuple[Marks, ...]:
        """The customs of a finished drawing."""
        return cast(tuple[Marks, ...], self.customs)

    def take(self, rows: slice | NDArray[Any]) -> "CommandTable":
        return CommandTable(
            self.bases[rows], self.params[rows], self.colors[rows], self.alphas[rows], self.customs
        )

    def moved(self, offset: NDArray[np.float64]) -> "CommandTable":
        kinds = bases.kinds_of(self.bases)
        return self._replace(
            params=self.params + offset[0] * (kinds == "x") + offset[1] * (kinds == "y")
        )

    def equals(self, other: "CommandTable") -> bool:
        return self.customs == other.customs and all(map(np.array_equal, self.arrays, other.arrays))

    def commands(self) -> Iterator[Command]:
        known = _known_bases(self.marks)
        for number, params, color, alpha in zip(*(a.tolist() for a in self.arrays), strict=True):
            basis = known[number]
            yield Command(basis.name, tuple(params[: len(basis.kinds)]), tuple(color), alpha)


def _known_bases(marks: Sequence[Marks]) -> list[bases.Basis]:
    first = len(bases.BY_NUMBER)
    return bases.BY_NUMBER + [bases.Basis(m.name, first + i, KINDS) for i, m in enumerate(marks)]


def check_commands(
    commands: Iterable[Command], blend: str, marks: tuple[Marks, ...]
) -> CommandTable:
    """The table of commands that may come from anywhere."""
    known = {basis.name: basis for basis in _known_bases(marks)}
    if len(known) < len(bases.BY_NUMBER) + len(marks):
        raise DrawingError("two bases have the same name")
    alpha_range = (0, 1) if blend == "over" else (-MAX_NUMBER, MAX_NUMBER)
    numbers, params, colors, alphas = [], [], [], []
    for index, (name, values, color, alpha) in enumerate(commands):
        if index == MAX_COMMANDS:
            raise DrawingError(f"a drawing can have at most {MAX_COMMANDS:,} commands")
        field = "basis"
        try:
            basis = known[checks.one_of(name, known)]
            numbers.append(basis.number)
            field = "params"
            params.append(_check_params(values, basis))
            if basis.kinds == KINDS:
                field = "variant"
                checks.whole(
                    values[-1], 0, len(marks[basis.number - len(bases.BY_NUMBER)].figures) - 1
                )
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
        marks,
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
