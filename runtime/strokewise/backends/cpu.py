"""What a fit needs of the processor that runs it. This is the CPU; `cuda.backend` is the GPU."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from strokewise.commands import render
from strokewise.commands.table import CommandTable, Custom
from strokewise.drawing import Drawing
from strokewise.images import reading as images
from strokewise.images.reading import Color, ImageSource, Pixels, Size, Target, WorkSize
from strokewise.kernels import kernels
from strokewise.networks.controller import Windows
from strokewise.support.threads import Pool

T = TypeVar("T")
R = TypeVar("R")

Paints = tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]  # Colours, alphas, which are kept.


class RefitPart(NamedTuple):
    """A whole drawing, or one tile of it."""

    table: CommandTable
    frozen: NDArray[np.bool_]
    size: tuple[float, float]  # In the drawing's units.
    pixels: Pixels
    error_per_command: float | None = None

    @property
    def native(self) -> tuple[Any, NDArray[np.bool_], float, float, Pixels, float | None]:
        return self.table.native, self.frozen, *self.size, self.pixels, self.error_per_command


class RefitGoal(NamedTuple):
    background: Color | None
    adds: bool
    colors: bool
    sparsity: float
    alpha: float
    check: Callable[[], object]


class Backend:
    name = "cpu"
    # More images in a batch make fewer calls of the controller, but no longer stay in the cache.
    batch_images, batch_commands = 8, 400
    least_batch = 1
    # Large images go in small batches, which bounds the memory in flight.
    batch_bytes = 4 << 20
    # Larger tiles waste less on margins.
    largest_tile = 560

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def guarded(self) -> contextlib.AbstractContextManager[None]:
        """Turns the failures of its kernels into our own exceptions."""
        return contextlib.nullcontext()

    def snapshot(self, source: ImageSource, most_pixels: int) -> tuple[ImageSource, int]:
        return images.snapshot(source, most_pixels)

    def read(
        self, source: ImageSource, size: WorkSize, matte: Color | None, most_pixels: int
    ) -> Target:
        return images.read_for_fitting(source, size, matte, most_pixels)

    def new_batch(self, customs: Sequence[Custom], adds: bool, alpha: float) -> kernels.Batch:
        return kernels.Batch([custom.native for custom in customs], adds, alpha)

    def windows(self, batch: kernels.Batch) -> Windows:
        return Windows(batch)

    def together(
        self, work: Callable[[Sequence[T]], list[R]], images: Sequence[T], pixels: int
    ) -> list[R]:
        """Gives `work` as many images of that size at once as there is memory for."""
        return work(images)

    def map_tiles(self, work: Callable[[Sequence[T]], list[R]], tiles: Sequence[T]) -> Iterator[R]:
        """Gives `work` the tiles in the groups that keep this processor busy."""
        return self.pool.map(lambda tile: work([tile])[0], tiles, len(tiles))

    def render(self, drawing: Drawing, size: Size) -> Pixels:
        return render.render(drawing, size, self.pool)

    def error(self, drawing: Drawing, target: Target, weighted: bool = False) -> float:
        return render.error(drawing, target, self.pool, weighted)

    def refit(self, parts: Sequence[RefitPart], goal: RefitGoal) -> list[Paints]:
        return [kernels.refit(*part.native, *goal) for part in parts]


ONE_THREAD = Backend(Pool(1))
