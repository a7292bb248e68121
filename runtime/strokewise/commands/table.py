"""Commands: one at a time for people, and as columns for everything else."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.kernels import kernels
from strokewise.support.errors import DrawingError
from strokewise.support.limits import MAX_SET_NUMBERS

Rows = slice | NDArray[Any]


class Command(NamedTuple):
    basis: str
    params: tuple[float, ...]
    color: tuple[int, int, int]
    alpha: float


class Paints(NamedTuple):
    """Bytes and doubles once they are rounded, and floats until then."""

    colors: NDArray[Any] = np.zeros((0, 3), np.uint8)  # [N, 3]
    alphas: NDArray[Any] = np.zeros(0)  # [N]

    def take(self, rows: Rows) -> "Paints":
        return Paints(self.colors[rows], self.alphas[rows])


class Geometry(NamedTuple):
    """Each command may have any count of numbers."""

    bases: tuple[Descriptor, ...] = ()
    indices: NDArray[np.int32] = np.zeros(0, np.int32)  # [N]: places in `bases`
    variants: NDArray[np.int32] = np.zeros(0, np.int32)  # [N]: 0 for a built-in basis
    offsets: NDArray[np.int32] = np.zeros(1, np.int32)  # [N + 1]: places in `numbers`
    numbers: NDArray[np.float64] = np.zeros(0)

    @property
    def native(self) -> tuple[Any, ...]:
        return [basis.native for basis in self.bases], *self[1:]

    @property
    def lengths(self) -> NDArray[np.int32]:
        return self.offsets[1:] - self.offsets[:-1]

    def names(self) -> list[str]:
        names = [basis.name for basis in self.bases]
        return [names[index] for index in self.indices.tolist()]

    def used(self) -> list[Descriptor]:
        return [self.bases[index] for index in np.bincount(self.indices).nonzero()[0]]

    def take(self, rows: Rows) -> "Geometry":
        if isinstance(rows, slice) and (run := range(len(self.indices))[rows]) and run.step == 1:
            offsets = self.offsets[run.start : run.stop + 1]
            columns = self.indices[rows].copy(), self.variants[rows].copy(), offsets - offsets[0]
            return Geometry(self.bases, *columns, self.numbers[offsets[0] : offsets[-1]].copy())
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        columns = self.indices[rows].copy(), self.variants[rows].copy(), offsets_of(lengths)
        return Geometry(self.bases, *columns, self.numbers[ranges(starts, lengths)])

    @staticmethod
    def joined(parts: Sequence["Geometry"]) -> "Geometry":
        bases = tuple(dict.fromkeys(basis for part in parts for basis in part.bases))
        indices = [np.array(list(map(bases.index, p.bases)), np.int32)[p.indices] for p in parts]
        variants = np.concatenate([part.variants for part in parts])
        offsets = offsets_of(np.concatenate([part.lengths for part in parts]))
        numbers = np.concatenate([part.numbers for part in parts])
        return Geometry(bases, np.concatenate(indices), variants, offsets, numbers)

    @staticmethod
    def of(basis: Descriptor, params: NDArray[Any]) -> "Geometry":
        """Commands of one built-in basis, with a row of `params` each."""
        zeros, lengths = np.zeros(len(params), np.int32), np.full(len(params), params.shape[1])
        return Geometry((basis,), zeros, zeros.copy(), offsets_of(lengths), params.ravel())

    def replacing(
        self, rows: NDArray[np.bool_], basis: Descriptor, params: NDArray[Any]
    ) -> "Geometry":
        """With commands of a built-in basis in place of those."""
        both = Geometry.joined([self, Geometry.of(basis, params)])
        return both.take(np.where(rows, len(rows) + rows.cumsum() - 1, np.arange(len(rows))))

    def by_basis(self) -> Iterator[tuple[Descriptor, NDArray[np.intp], NDArray[np.float64]]]:
        """The rows of the commands of each basis and length, and their `params`."""
        for basis, rows, places in self._groups():
            params = self.numbers[places]
            yield basis, rows, np.c_[params, self.variants[rows]] if basis.is_own else params

    def kinds(self) -> NDArray[np.uint8]:
        """The code of each number's unit."""
        kinds = np.empty(len(self.numbers), np.uint8)
        for basis, _, places in self._groups():
            letters = "xy" * (places.shape[1] // 2) + "w" if basis.is_pen else basis.kinds
            fixed = np.frombuffer(letters.encode(), np.uint8)
            kinds[places] = kernels.path_kinds(self.numbers[places]) if basis.is_path else fixed
        return kinds

    def moved(self, x: float, y: float) -> "Geometry":
        kinds = self.kinds()
        shifts = x * (kinds == ord("x")) + y * (kinds == ord("y"))
        return self._replace(numbers=self.numbers + shifts)

    def _groups(self) -> Iterator[tuple[Descriptor, NDArray[np.intp], NDArray[np.intp]]]:
        keys = self.lengths * len(self.bases) + self.indices
        for key in np.bincount(keys).nonzero()[0].tolist():
            (length, index), (rows,) = divmod(key, len(self.bases)), (keys == key).nonzero()
            yield self.bases[index], rows, self.offsets[rows, None] + np.arange(length)


def offsets_of(lengths: NDArray[Any]) -> NDArray[np.int32]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    if offsets[-1] > MAX_SET_NUMBERS:
        raise DrawingError(f"a set of drawings can have at most {MAX_SET_NUMBERS:,} parameters")
    return offsets.astype(np.int32)


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.intp]:
    """The places in all those ranges, end to end."""
    places: NDArray[np.intp] = (starts - lengths.cumsum() + lengths).repeat(lengths)
    places += np.arange(len(places))
    return places
