"""A drawing's commands: one at a time for people, and as arrays for the kernels."""

import contextlib
import itertools
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from strokewise.bases import descriptor as bases
from strokewise.bases.descriptor import Basis
from strokewise.bases.variants import KINDS, Marks
from strokewise.kernels import kernels
from strokewise.support import checks
from strokewise.support.errors import DrawingError
from strokewise.support.limits import MAX_COMMANDS, MAX_NUMBER

TOO_MANY = f"a drawing can have at most {MAX_COMMANDS:,} commands"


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

    @staticmethod
    def joined(tables: Sequence["CommandTable"]) -> "CommandTable":
        """Of tables that have the same customs."""
        bases, params, colors, alphas = map(
            np.concatenate, zip(*(t.arrays for t in tables), strict=True)
        )
        return CommandTable(bases, params, colors, alphas, tables[0].customs)

    def by_basis(self) -> Iterator[tuple[Basis, NDArray[np.intp], NDArray[Any]]]:
        """Each basis that is used, the rows of its commands, and their parameters."""
        known = _known_bases(self.marks)
        for number in np.flatnonzero(np.bincount(self.bases)):
            rows = np.flatnonzero(self.bases == number)
            yield known[number], rows, self.params[rows, : len(known[number].kinds)]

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
    rows: list[Any] = list(itertools.islice(commands, MAX_COMMANDS + 1))
    if len(rows) > MAX_COMMANDS:
        raise DrawingError(TOO_MANY)
    names, params, colors, alphas = ([row[field] for row in rows] for field in range(4))
    if not (set(map(type, names)) <= {str} and known.keys() >= set(names)):
        _name_fault("basis", names, lambda _, name: checks.one_of(name, known))
    numbers = np.array([known[name].number for name in names], np.int32)
    kinds = bases.kinds_of(numbers)
    used = kinds != " "

    table = np.zeros(used.shape)
    lows = np.where((kinds == "r") | (kinds == "w"), 0, -MAX_NUMBER)
    table[used] = _numbers("params", params, used.sum(axis=1), lows[used], MAX_NUMBER)
    for number, each in enumerate(marks, len(bases.BY_NUMBER)):
        variants = np.where(numbers == number, table[:, 4], 0)
        _numbers("variant", variants[:, None].tolist(), 1, 0, len(each.figures) - 1, whole=True)
    low, high = (0, 1) if blend == "over" else (-MAX_NUMBER, MAX_NUMBER)
    return CommandTable(
        numbers,
        table,
        _numbers("color", colors, 3, 0, 255, whole=True).astype(np.uint8).reshape(-1, 3),
        _numbers("alpha", list(zip(alphas)), 1, low, high),
        marks,
    )


def _numbers(
    field: str, rows: list[Any], counts: Any, lows: Any, high: float, whole: bool = False
) -> NDArray[np.float64]:
    """The rows' numbers, end to end. Only where they look wrong are they checked one by one."""
    counts = np.broadcast_to(counts, len(rows))
    if set(map(type, rows)) <= {list, tuple} and list(map(len, rows)) == counts.tolist():
        flat = list(itertools.chain.from_iterable(rows))
        if set(map(type, flat)) <= {int, float}:
            with contextlib.suppress(OverflowError):
                values = np.array(flat, np.float64)
                if ((values >= lows) & (values <= high)).all() and not (
                    whole and (values % 1).any()
                ):
                    return values

    each_low = iter(np.broadcast_to(lows, counts.sum()).tolist())
    in_range: Any = checks.whole if whole else checks.real

    def check(index: int, row: Any) -> None:
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != counts[index]:
            raise ValueError(f"must be {counts[index]} numbers, not {reprlib.repr(row)}")
        for value in row:
            in_range(value, next(each_low), high)

    _name_fault(field, rows, check)
    return np.array([value for row in rows for value in row], np.float64)


def _name_fault(field: str, rows: list[Any], check: Callable[[int, Any], object]) -> None:
    for index, row in enumerate(rows):
        checks.named(DrawingError, f"commands[{index}]: {field}", check, index, row)
