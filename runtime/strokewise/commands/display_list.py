"""A drawing as plain data. Every layer below the public `Drawing` works on this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.commands.pens import Plot
from strokewise.commands.quantisation import Quantisation
from strokewise.commands.table import Command, Geometry, Paints, Rows
from strokewise.support.pixels import Size


@dataclass(frozen=True, eq=False)
class DisplayList:
    """The canvas's numbers are whole, except in a tile and before rounding."""

    width: float
    height: float
    blend: str
    background: tuple[float, ...] | None
    geometry: Geometry = field(default_factory=Geometry, repr=False)
    paints: Paints = field(default_factory=Paints, repr=False)
    error: float | None = None
    """The RMSE of the commands as they are saved, in 0-255 levels, at `error_size`."""
    work_size: Size | None = None
    """The width and height at which the image was fitted."""
    error_size: Size | None = None
    """The input's size, unless it has over 2.5 megapixels and was halved to be measured."""
    plot: Plot | None = None
    """The page and the pens, if `plot` made it."""
    ids: NDArray[np.int64] | None = field(default=None, repr=False)
    """One for each command, if `fit_frames` made it. A command that lives on keeps its own."""

    @classmethod
    def of(cls, other: "DisplayList") -> Self:
        return cls(*_FIELDS(other))

    @property
    def size(self) -> Size:
        return round(self.width), round(self.height)

    @property
    def bases(self) -> tuple[Descriptor, ...]:
        """The outlines and masks of the users' bases that it has."""
        return tuple(basis for basis in self.geometry.bases if basis.is_own)

    @property
    def quantisation(self) -> Quantisation:
        return Quantisation.found_in(self.geometry, self.paints)

    @property
    def native(self) -> tuple[Any, ...]:
        canvas = self.background, self.blend == "add", self.width, self.height
        return self.geometry.native, *self.paints, *canvas

    def __len__(self) -> int:
        return len(self.geometry.indices)

    def __iter__(self) -> Iterator[Command]:
        bases, indices, variants, offsets, numbers = self.geometry
        values, ends = tuple(numbers.tolist()), offsets.tolist()
        columns = (column.tolist() for column in (indices, variants, *self.paints))
        for row, (index, variant, color, alpha) in enumerate(zip(*columns, strict=True)):
            params = values[ends[row] : ends[row + 1]] + (float(variant),) * bases[index].is_own
            yield Command(bases[index].name, params, tuple(color), alpha)

    def take(self, rows: Rows) -> Self:
        """Those commands, with no error."""
        canvas = self.width, self.height, self.blend, self.background
        commands = self.geometry.take(rows), self.paints.take(rows)
        ids = None if self.ids is None else self.ids[rows].copy()
        return type(self)(*canvas, *commands, plot=self.plot, ids=ids)

    def with_commands_of(self, *parts: "DisplayList") -> Self:
        geometry = Geometry.joined([part.geometry for part in parts])
        paints = Paints(*map(np.concatenate, zip(*(part.paints for part in parts), strict=True)))
        return replace(self, geometry=geometry, paints=paints, ids=None)

    def after(self, start: "DisplayList | None") -> Self:
        return self if start is None else self.with_commands_of(start, self)


_FIELDS = attrgetter(*(each.name for each in fields(DisplayList)))
