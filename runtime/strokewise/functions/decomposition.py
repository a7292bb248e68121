"""The result of fitting a signal."""

import json
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from strokewise.export import format_of
from strokewise.files import FilePath, write_atomically
from strokewise.kernels import kernels

FORMAT = "strokewise.function"
VERSION = 1
WAVES = [name for name, _ in kernels.waves()]


class Term(NamedTuple):
    basis: str
    scale: float
    shift: float
    amplitude: float


class Sampled(NamedTuple):
    """A user's basis, as evenly spaced samples from u = 0, with straight lines between."""

    name: str
    samples: tuple[float, ...]
    periodic: bool
    label: str = "null"
    """JSON for the parameters that it was made from."""


def natives(waves: Sequence[Sampled]) -> list[tuple[NDArray[np.float32], bool]]:
    return [(np.array(wave.samples, np.float32), wave.periodic) for wave in waves]


@dataclass(frozen=True, eq=False, slots=True)
class Decomposition(Sequence[Term]):
    """An immutable sequence of terms. Their sum and the offset approximate a signal."""

    length: int
    offset: float
    table: NDArray[np.float64] = field(repr=False)  # [terms, 4]: a Term, with the basis's number
    error: float | None = None
    """The RMSE from the signal, in its own units."""
    bases: tuple[Sampled, ...] = ()
    """Users' bases. In the table, they have the numbers after the built-in ones."""

    def __post_init__(self) -> None:
        self.table.flags.writeable = False

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Term]:
        names = WAVES + [wave.name for wave in self.bases]
        return (Term(names[int(number)], *values) for number, *values in self.table.tolist())

    @overload
    def __getitem__(self, index: int) -> Term: ...
    @overload
    def __getitem__(self, index: slice) -> "Decomposition": ...
    def __getitem__(self, index: int | slice) -> "Term | Decomposition":
        if isinstance(index, slice):
            return Decomposition(self.length, self.offset, self.table[index], None, self.bases)
        row = range(len(self))[operator.index(index)]
        return next(iter(self[row : row + 1]))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Decomposition)
            and (self.length, self.offset, self.bases) == (other.length, other.offset, other.bases)
            and np.array_equal(self.table, other.table)
        )

    def __hash__(self) -> int:
        return hash((self.length, self.offset, len(self)))

    def __repr__(self) -> str:
        error = "" if self.error is None else f", error {self.error:.4g}"
        return f"<Decomposition: {len(self)} terms over {self.length} samples{error}>"

    def evaluate(self) -> NDArray[np.float64]:
        """The value at each sample."""
        values: NDArray[np.float64] = kernels.evaluate(
            self.table[None], self.length, natives(self.bases)
        )[0]
        return values + self.offset

    def to_json(self) -> str:
        header = {
            "format": FORMAT,
            "version": VERSION,
            "length": self.length,
            "offset": self.offset,
            "error": self.error,
        }
        if self.bases:
            header["bases"] = {
                name: {"label": json.loads(label), "periodic": periodic, "samples": samples}
                for name, samples, periodic, label in self.bases
            }
        terms = ",".join(f"\n  {json.dumps(term._asdict())}" for term in self)
        return f'{json.dumps(header)[:-1]},\n "terms": [{terms}]}}\n'

    def save(self, path: FilePath) -> None:
        format_of(path, ["json"])
        write_atomically({path: self.to_json().encode()})
