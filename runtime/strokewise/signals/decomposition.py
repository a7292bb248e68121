"""The result of fitting a signal."""

import json
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from strokewise.bases.waves import PERIODIC, RAMP, WAVES, Sampled, natives
from strokewise.formats.encoding import format_of
from strokewise.kernels import kernels
from strokewise.signals.times import Times, date_text, to_times
from strokewise.signals.wording import term_text
from strokewise.support.errors import SignalError
from strokewise.support.files import FilePath, write_atomically

FORMAT = "strokewise.function"
# Version 2 added times and the ramp. A file that needs neither is still saved as version 1.
VERSION = 2


class Term(NamedTuple):
    basis: str
    scale: float
    shift: float
    amplitude: float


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
    times: NDArray[np.float64] | None = field(default=None, repr=False)
    """Of each sample, as they were given. With None, sample t is at time t."""
    origin: np.datetime64 | None = None
    """Where the times were dates: the earliest. Times, scales and shifts are then in days."""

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
            return replace(self, table=self.table[index], error=None)
        row = range(len(self))[operator.index(index)]
        return next(iter(self[row : row + 1]))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Decomposition)
            and (self.length, self.offset, self.bases) == (other.length, other.offset, other.bases)
            and np.array_equal(self.table, other.table)
            and self.origin == other.origin
            and np.array_equal(self.timeline.values, other.timeline.values)
        )

    def __hash__(self) -> int:
        return hash((self.length, self.offset, len(self)))

    def __repr__(self) -> str:
        error = "" if self.error is None else f", error {self.error:.4g}"
        return f"<Decomposition: {len(self)} terms over {self.length} samples{error}>"

    @property
    def periodic(self) -> list[bool]:
        """For each basis, by its number in the table."""
        return PERIODIC + [wave.periodic for wave in self.bases]

    @property
    def timeline(self) -> Times:
        values = np.arange(float(self.length)) if self.times is None else self.times
        return Times(values, self.origin)

    def evaluate(self, times: ArrayLike | None = None) -> NDArray[np.float64]:
        """The value at each sample, or at any `times`, which may lie beyond the data."""
        at = self.timeline if times is None else to_times(times, self.origin)
        if at.origin is not None and self.origin is None:
            raise SignalError("it was not fitted to dates, so times must be numbers")
        values = kernels.evaluate(self.table[None], at.values.ravel(), natives(self.bases))
        return values.reshape(at.values.shape) + self.offset

    def describe(self) -> list[str]:
        """Each term in words, such as "sine, period 365.2 days, amplitude 40"."""
        times, periodic = self.timeline, self.periodic
        first = float(times.values.min())
        return [
            term_text(term, number >= len(WAVES), periodic[number], times, first)
            for term, number in zip(self, self.table[:, 0].astype(int).tolist(), strict=True)
        ]

    def to_json(self) -> str:
        is_new = self.times is not None or RAMP in self.table[:, 0]
        header: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION if is_new else 1,
            "length": self.length,
            "offset": self.offset,
            "error": self.error,
        }
        if self.origin is not None:
            header["origin"] = date_text(self.origin)
        if self.bases:
            header["bases"] = {
                name: {"label": json.loads(label), "periodic": periodic, "samples": samples}
                for name, samples, periodic, label in self.bases
            }
        terms = ",".join(f"\n  {json.dumps(term._asdict())}" for term in self)
        times = "" if self.times is None else f',\n "times": {json.dumps(_short(self.times))}'
        return f'{json.dumps(header)[:-1]},\n "terms": [{terms}]{times}}}\n'

    def save(self, path: FilePath) -> None:
        format_of(path, ["json"])
        write_atomically({path: self.to_json().encode()})


def _short(times: NDArray[np.float64]) -> Any:
    first, step = float(times[0]), float(times[:2][-1] - times[0])
    if np.array_equal(times, first + step * np.arange(len(times))):
        return {"first": first, "step": step}
    return [int(time) if time.is_integer() else time for time in times.tolist()]
