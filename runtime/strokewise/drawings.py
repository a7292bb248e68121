"""The result of a batch of fits."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from strokewise.backends.choice import backend_on
from strokewise.backends.render import checked_stack_size
from strokewise.bases.descriptor import Descriptor
from strokewise.commands.arrays import from_padded, known_bases, padded, param_rows
from strokewise.commands.display_lists import DisplayLists
from strokewise.drawing import Drawing
from strokewise.support.pixels import Size


class Drawings(Sequence[Drawing]):
    """An immutable sequence of drawings, held as arrays.

    The arrays of commands have a row for each drawing, padded with zeros to the longest. They
    belong to the caller: changing one changes no drawing.
    """

    def __init__(self, lists: DisplayLists, gpu: int | None = None) -> None:
        self._lists, self._gpu = lists, gpu

    @classmethod
    def from_arrays(
        cls,
        params: ArrayLike,
        colors: ArrayLike,
        alphas: ArrayLike,
        kinds: ArrayLike | None = None,
        kind_names: str | Sequence[str] = "triangle",
        counts: ArrayLike | None = None,
        *,
        sizes: ArrayLike,
        backgrounds: ArrayLike | None = None,
        blend: str = "over",
        bases: Iterable[Descriptor] = (),
    ) -> Self:
        """Drawings of arrays that you have made or changed, shaped as the attributes are.

        One size or one background, RGB or RGBA, may stand for all. Without `counts`, rows are full.
        """
        known = known_bases(
            [kind_names] if isinstance(kind_names, str) else list(kind_names), bases
        )
        commands = {"params": params, "colors": colors, "alphas": alphas, "kinds": kinds}
        canvases = {"counts": counts, "sizes": sizes, "backgrounds": backgrounds}
        return cls(from_padded(known, blend, commands | canvases))

    def __len__(self) -> int:
        return len(self._lists)

    @overload
    def __getitem__(self, index: int) -> Drawing: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Drawings": ...
    def __getitem__(self, index: Any) -> "Drawing | Drawings":
        """A slice, a list of places or a mask gives `Drawings`."""
        if isinstance(index, tuple):
            raise TypeError("Drawings take one index; for commands, index a drawing or an array")
        if not isinstance(index, slice):
            if not np.ndim(index):
                if not -len(self) <= (index := operator.index(index)) < len(self):
                    raise IndexError(f"there is no drawing {index} among {len(self):,}")
                return Drawing.of(self._lists.one(index % len(self)))
            index = np.asarray(index) if len(index) else slice(0)
        return Drawings(self._lists.take(index), self._gpu)

    def __iter__(self) -> Iterator[Drawing]:
        return map(Drawing.of, self._lists.each())

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Drawings) and len(self) == len(other)
        return is_alike and all(map(operator.eq, self, other))  # type: ignore[call-overload]

    def __repr__(self) -> str:
        return f"<Drawings: {len(self):,} of up to {self.counts.max(initial=0):,} commands>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Drawings, (self._lists,)  # Another process may have no GPU.

    @cached_property
    def params(self) -> NDArray[np.float64]:
        """[N, count, P], in each input's pixels. P is that of the longest kind."""
        return self._rows(param_rows(self._lists.geometry))

    @cached_property
    def colors(self) -> NDArray[np.uint8]:
        """[N, count, 3]"""
        return self._rows(self._lists.paints.colors)

    @cached_property
    def alphas(self) -> NDArray[np.float64]:
        """[N, count]"""
        return self._rows(self._lists.paints.alphas)

    @cached_property
    def kinds(self) -> NDArray[np.int32]:
        """[N, count]: places in `kind_names`."""
        return self._rows(self._lists.geometry.indices)

    @property
    def kind_names(self) -> tuple[str, ...]:
        return tuple(basis.name for basis in self._lists.geometry.bases)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """[N]: how many of each row's commands are real."""
        return self._lists.headers["count"].copy()

    @cached_property
    def errors(self) -> NDArray[np.float64]:
        """[N]: each drawing's `error`, or NaN."""
        return self._lists.headers["error"].copy()

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """[N, 2]: widths and heights."""
        return self._lists.headers["size"].copy()

    @cached_property
    def backgrounds(self) -> NDArray[np.uint8]:
        """[N, 4]: RGBA, which is all zeros where there is none."""
        return self._lists.headers["background"].copy()

    @cached_property
    def names(self) -> list[str | None] | None:
        """The inputs' names, or None if none had one."""
        names: list[str | None] = self._lists.headers["name"].tolist()
        return names if any(names) else None

    @property
    def blend(self) -> str:
        return self._lists.blend

    @property
    def bases(self) -> tuple[Descriptor, ...]:
        """The users' bases. The variants in `params` are places in these."""
        return tuple(basis for basis in self._lists.geometry.bases if basis.is_own)

    def render(self, size: int | Size | None = None) -> Any:
        """[N, height, width, 3] bytes, or 4 with straight alpha if any has no background.

        `size` is a (width, height), or the side of a square, to which each picture is stretched.
        Where the images were on a GPU, so is this, as a DLPack tensor.
        """
        headers = self._lists.headers
        channels = 3 if headers["background"][:, 3].all() else 4
        backend = backend_on(self._gpu)
        with backend.guarded():
            return backend.render_stack(
                self._lists, checked_stack_size(headers["size"], size), channels
            )

    def _rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.require(padded(values, self._lists.headers["count"]), requirements="O")
