"""Many drawings as plain data, with their commands end to end."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.bases.variants import Variant
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry, Paints, Rows, offsets_of, ranges
from strokewise.support.errors import DrawingError

# All that a drawing has besides its commands. What is not known is NaN, zero or None.
HEADER = np.dtype(
    [
        ("count", np.int64),
        ("size", np.int64, 2),
        ("background", np.uint8, 4),  # RGBA
        ("error", np.float64),
        ("error_size", np.int64, 2),
        ("work_size", np.int64, 2),
        ("name", object),
        ("own", object),  # Its own bases. In the geometry, those of one name are merged.
    ]
)
_BLANK = np.array([(0, 0, 0, np.nan, 0, 0, None, None)], HEADER)


def new_headers(counts: Any, **fields: Any) -> NDArray[np.void]:
    return _filled(_BLANK.repeat(len(counts)), {"count": counts, **fields})


def _filled(headers: NDArray[np.void], fields: dict[str, Any]) -> NDArray[np.void]:
    for name, value in fields.items():
        headers[name] = value
    return headers


@dataclass(frozen=True, eq=False, repr=False)
class DisplayLists:
    """Their numbers are rounded, and they share a blend."""

    blend: str
    headers: NDArray[np.void]
    geometry: Geometry
    paints: Paints

    @classmethod
    def of_one(cls, drawing: DisplayList) -> Self:
        headers = new_headers([len(drawing)], size=drawing.size)
        for name in ("error", "error_size", "work_size"):
            if (value := getattr(drawing, name)) is not None:
                headers[name] = value
        if drawing.background is not None:
            headers["background"] = (*drawing.background, 255)
        headers["own"][0] = drawing.bases or None
        return cls(drawing.blend, headers, drawing.geometry, drawing.paints)

    @classmethod
    def joined(
        cls, parts: Sequence["DisplayLists"], blend: str = "over", bases: Sequence[Descriptor] = ()
    ) -> Self:
        """Those bases come first. With no parts, it has that blend."""
        if len(blends := {part.blend for part in parts} or {blend}) > 1:
            raise DrawingError("the drawings have both blends, and a set of them can have only one")
        geometry = _merged([Geometry(tuple(bases)), *(part.geometry for part in parts)])
        paints = Paints(
            *map(np.concatenate, zip(Paints(), *(p.paints for p in parts), strict=True))
        )
        headers = np.concatenate([new_headers([]), *(part.headers for part in parts)])
        return cls(blends.pop(), headers, geometry, paints)

    def __len__(self) -> int:
        return len(self.headers)

    @cached_property
    def starts(self) -> NDArray[np.int32]:
        """[N + 1]: where each drawing's commands are."""
        return offsets_of(self.headers["count"])

    @property
    def native(self) -> tuple[Any, ...]:
        headers, adds = self.headers, self.blend == "add"
        canvases = headers["count"], headers["background"], adds, headers["size"]
        return self.geometry.native, *self.paints, *canvases

    def one(self, index: int) -> DisplayList:
        header: Any = self.headers.item(index)
        _, size, rgba, error, error_size, work_size, _, own = header
        geometry, paints = self.geometry, self.paints
        if len(self) > 1:  # These are copies, so that one drawing does not keep them all.
            rows = slice(*self.starts[index : index + 2].tolist())
            geometry, paints = geometry.take(rows), Paints(*(each[rows].copy() for each in paints))
        if any(basis.is_own for basis in geometry.bases):
            geometry = _with_own(geometry, own or ())
        (width, height), (*color, shown) = size.tolist(), rgba.tolist()
        background, error = tuple(color) if shown else None, None if math.isnan(error) else error
        sizes = [(x, y) if x else None for x, y in (work_size.tolist(), error_size.tolist())]
        return DisplayList(
            width, height, self.blend, background, geometry, paints, error, sizes[0], sizes[1]
        )

    def each(self) -> Iterator[DisplayList]:
        return map(self.one, range(len(self)))

    def take(self, rows: Rows) -> Self:
        """Those drawings."""
        commands: Rows
        if isinstance(rows, slice) and (run := range(len(self))[rows]) and run.step == 1:
            commands = slice(self.starts[run.start], self.starts[run.stop])
        else:
            commands = ranges(self.starts[:-1][rows], self.headers["count"][rows])
        columns = self.geometry.take(commands), self.paints.take(commands)
        return type(self)(self.blend, self.headers[rows], *columns)

    def keeping(self, kept: NDArray[np.bool_]) -> Self:
        """Only those commands."""
        counts = np.diff(offsets_of(kept)[self.starts])
        geometry, paints = self.geometry.take(kept), self.paints.take(kept)
        return replace(self.with_headers(count=counts), geometry=geometry, paints=paints)

    def with_headers(self, **fields: Any) -> Self:
        return replace(self, headers=_filled(self.headers.copy(), fields))


def _merged(parts: Sequence[Geometry]) -> Geometry:
    """Own bases of one name become one, which has each of their variants once."""
    tables: dict[str, dict[Variant, int]] = {}
    variants = []
    for part in parts:
        variants.append(numbers := part.variants.copy())
        for index, basis in enumerate(part.bases):
            if basis.is_own:
                table, rows = tables.setdefault(basis.name, {}), part.indices == index
                places = [table.setdefault(each, len(table)) for each in basis.variants]
                numbers[rows] = np.take(places, numbers[rows])
    merged = {name: Descriptor(name, variants=tuple(table)) for name, table in tables.items()}
    return Geometry.joined(
        [
            part._replace(
                bases=tuple(merged[b.name] if b.is_own else b for b in part.bases), variants=numbers
            )
            for part, numbers in zip(parts, variants, strict=True)
        ]
    )


def _with_own(geometry: Geometry, own: tuple[Descriptor, ...]) -> Geometry:
    """Undoes the merging, for one drawing."""
    bases = (*own, *(basis for basis in geometry.bases if not basis.is_own))
    places = {(basis.name, basis.is_own): place for place, basis in enumerate(bases)}
    indices, variants = geometry.indices.copy(), geometry.variants.copy()
    for index in np.unique(geometry.indices).tolist():
        basis, rows = geometry.bases[index], geometry.indices == index
        indices[rows] = place = places[basis.name, basis.is_own]
        if basis.is_own:
            its = {variant: number for number, variant in enumerate(bases[place].variants)}
            variants[rows] = [its[basis.variants[number]] for number in variants[rows].tolist()]
    return Geometry(bases, indices, variants, *geometry[3:])
