"""All that a fit needs of the processor that runs it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists, new_headers
from strokewise.commands.table import Geometry, Paints
from strokewise.images.reading import ImageSource, WorkSize
from strokewise.images.stacks import Group
from strokewise.images.target import Target
from strokewise.networks.controller import Controller
from strokewise.support.pixels import Color, Pixels, Size
from strokewise.support.threads import Pool

T = TypeVar("T")
R = TypeVar("R")

Counts = Sequence[int] | NDArray[Any]  # One for each image, or one for all.
Bases = tuple[Descriptor, ...]
Work = Callable[[Sequence[T]], list[R]]
Refitted = tuple[Sequence[NDArray[Any]], NDArray[np.bool_]]  # Paints, and which commands are kept.


class FitStart(NamedTuple):
    """What the fit of one image or tile starts from."""

    drawing: DisplayList  # The canvas, and the commands that are there already.
    orders: NDArray[Any]  # Their places among the commands of all tiles.
    frozen: NDArray[np.bool_]
    spacing: float  # The side of one command's share of the drawing.
    pixels: float  # The most to place shapes on.
    seed: int = 0
    fit_background: bool = False
    alpha: float = 0
    palette: int | Sequence[Sequence[float]] = ()
    boxes: Sequence[Sequence[float]] | None = None  # Where centres go, and where shapes stay.
    extent: tuple[float, float] = (0, math.inf)  # Of the greatest length of a shape.


class Precision(NamedTuple):
    """How commands are rounded."""

    per_unit: float  # The steps in a unit of length,
    per_alpha: float  # and in an alpha of 1.
    alpha: float = 0  # Above zero, the only alpha.


class RefitPart(NamedTuple):
    """A whole drawing, one tile of it, or a drawing for each image of a stack."""

    drawing: DisplayList | DisplayLists
    frozen: NDArray[np.bool_]
    pixels: Pixels
    error_per_command: float | None = None


class RefitGoal(NamedTuple):
    colors: bool
    sparsity: float
    alpha: float = 0
    check: Callable[[], object] = lambda: None


class Batch(Protocol):
    """Fits that take each step together. csrc/optimise/fitter.hpp explains the steps."""

    def add(self, target: Pixels, start: FitStart, /) -> None: ...
    def pick_windows(self, counts: Counts, per_command: float, least: int, /) -> int: ...
    def place(self, counts: Counts, trials: int, step: float, /) -> None: ...
    def sweep(self, trials: int, step: float, temperature: float, /) -> None: ...
    def prune(self, counts: Counts, /) -> None: ...
    def interleave(self, first: float, last: float, /) -> None: ...
    def resize(self, pixels: float, /) -> None: ...
    def counts(self) -> NDArray[Any]: ...
    def result(self, image: int, bases: list[Any], /) -> tuple[Any, ...]: ...
    def clear(self) -> None: ...


Propose = Callable[[Descriptor, Controller], None]


class Backend(Protocol):
    name: str
    pool: Pool
    batch_images: int  # The most for one batch of images, as are the next two.
    batch_commands: int
    batch_bytes: int
    least_batch: int
    largest_tile: int

    def stack_images(self, commands: int, pixels: int) -> int:
        """How many images of a stack to fit at once, each with so many commands and pixels."""

    def guarded(self) -> AbstractContextManager[None]:
        """Turns the failures of its kernels into our own exceptions."""

    def snapshot(self, source: ImageSource, most_pixels: int, /) -> tuple[ImageSource, int]: ...
    def read(
        self, source: ImageSource, size: WorkSize, matte: Color | None, most: int, /
    ) -> Target: ...
    def array(self, source: Any, channels_first: bool, is_stack: bool, /) -> Any:
        """A view of an array or a tensor, with its channels last. It has a shape, and slices."""

    def read_stack(self, stack: Any, size: WorkSize, matte: Color | None, /) -> list[Group]: ...
    def new_batch(self) -> Batch: ...
    def saved(
        self,
        batch: Batch,
        targets: Sequence[Target],
        bases: Bases,
        precisions: Sequence[Precision],
        measures: bool,
    ) -> DisplayLists:
        """Ends a batch of built-in bases: rounds the commands, and may measure their errors."""

    def proposing(self, batch: Batch) -> Propose:
        """Runs controllers on the batch's windows, whose features they share."""

    def together(self, work: Work[T, R], images: Sequence[T], pixels: int) -> list[R]:
        """Gives `work` as many images of that size at once as there is memory for."""

    def map_tiles(self, work: Work[T, R], tiles: Sequence[T]) -> Iterator[R]:
        """Gives `work` the tiles in the groups that keep this processor busy."""

    def refit(self, parts: Sequence[RefitPart], goal: RefitGoal) -> list[Refitted]: ...
    def render(self, drawing: DisplayList, size: Size) -> Pixels: ...
    def error(self, drawing: DisplayList, target: Target, weighted: bool = False) -> float: ...
    def render_stack(self, drawings: DisplayLists, size: Size, channels: int) -> Any: ...
    def errors(
        self, drawings: DisplayLists, target: Target, weighted: bool = False
    ) -> NDArray[np.float64]: ...


class Fitted(NamedTuple):
    drawing: DisplayList  # The commands that were not frozen, unrounded.
    orders: NDArray[np.float64]
    gains: NDArray[np.float64]  # The squared error that each removed, at the size of its target.
    palette: list[list[float]]


def results(batch: Batch, starts: Sequence[FitStart], bases: Bases) -> list[Fitted]:
    """Ends the batch."""
    fitted, natives = [], [basis.native for basis in bases]
    for image, (canvas, *_) in enumerate(starts):
        geometry, paints, orders, gains, background, palette = batch.result(image, natives)
        commands = Geometry(bases, *geometry), Paints(*paints)
        drawing = DisplayList(canvas.width, canvas.height, canvas.blend, background, *commands)
        fitted.append(Fitted(drawing, orders, gains, palette))
    batch.clear()
    return fitted


def for_each_image(values: Sequence[Any], targets: Sequence[Target]) -> Any:
    """From a value for each target. One may stand for all."""
    return values if len(values) == 1 else np.repeat(values, [t.count for t in targets], axis=0)


def saved_lists(arrays: Sequence[Any], targets: Sequence[Target], bases: Bases) -> DisplayLists:
    """From what a batch's `saved` gives."""
    geometry, paints, counts, backgrounds, blend = arrays
    headers = new_headers(
        counts,
        background=backgrounds,
        size=for_each_image([target.size for target in targets], targets),
        work_size=for_each_image([target.work_size for target in targets], targets),
        error_size=for_each_image([target.error_size for target in targets], targets),
    )
    return DisplayLists(blend, headers, Geometry(bases, *geometry), Paints(*paints))
