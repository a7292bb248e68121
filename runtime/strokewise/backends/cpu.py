"""The backend for the processor's own cores."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from strokewise.backends import render
from strokewise.backends.protocol import (
    Bases,
    Batch,
    Precision,
    Propose,
    R,
    RefitGoal,
    RefitPart,
    Refitted,
    T,
    Work,
    saved_lists,
)
from strokewise.bases.descriptor import Descriptor
from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.images.reading import read_for_fitting, snapshot
from strokewise.images.stacks import host_array, read_stack
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.networks.controller import Controller
from strokewise.support.pixels import Pixels, Size
from strokewise.support.threads import Pool

# A batch from a stack has up to so many. More would leave the cache. Fewer cost more Python, which
# threads cannot share.
STACK_COMMANDS, STACK_PIXELS = 1600, 200_000


class CpuBackend:
    name = "cpu"
    # More images in a batch make fewer calls of the controller, but no longer stay in the cache.
    batch_images, batch_commands = 8, 400
    # Large images go in small batches, which bounds the memory in flight.
    batch_bytes, least_batch = 4 << 20, 1
    largest_tile = 560  # Larger tiles waste less on margins.

    guarded = staticmethod(contextlib.nullcontext)
    snapshot = staticmethod(snapshot)
    read = staticmethod(read_for_fitting)
    array = staticmethod(host_array)
    read_stack = staticmethod(read_stack)
    new_batch = staticmethod(kernels.Batch)

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def stack_images(self, commands: int, pixels: int) -> int:
        return min(STACK_COMMANDS // commands, STACK_PIXELS // pixels)

    def proposing(self, batch: Batch) -> Propose:
        native, features = on_cpu(batch), None

        def propose(basis: Descriptor, controller: Controller) -> None:
            nonlocal features
            features = native.features() if features is None else features
            native.propose(basis.native, controller(features)[0])

        return propose

    def saved(
        self,
        batch: Batch,
        targets: Sequence[Target],
        bases: Bases,
        precisions: Sequence[Precision],
        measures: bool,
    ) -> DisplayLists:
        arrays = on_cpu(batch).saved(precisions, [basis.native for basis in bases])
        batch.clear()
        drawings, first = saved_lists(arrays, targets, bases), 0
        if not measures:
            return drawings
        for target in targets:
            rows = slice(first, first := first + target.count)
            its = drawings.take(rows) if len(targets) > 1 else drawings
            drawings.headers["error"][rows] = self.errors(its, target.reference)
        return drawings

    def together(self, work: Work[T, R], images: Sequence[T], pixels: int) -> list[R]:
        return work(images)

    def map_tiles(self, work: Work[T, R], tiles: Sequence[T]) -> Iterator[R]:
        return self.pool.map(lambda tile: work([tile])[0], tiles, len(tiles))

    def refit(self, parts: Sequence[RefitPart], goal: RefitGoal) -> list[Refitted]:
        return [
            kernels.refit(each.native, frozen, pixels, error, *goal)
            for each, frozen, pixels, error in parts
        ]

    def render(self, drawing: DisplayList, size: Size) -> Pixels:
        return render.render(drawing, size, self.pool)

    def error(self, drawing: DisplayList, target: Target, weighted: bool = False) -> float:
        return render.error(drawing, target, self.pool, weighted)

    def render_stack(self, drawings: DisplayLists, size: Size, channels: int) -> Pixels:
        return render.render_stack(drawings, size, channels, self.pool)

    def errors(
        self, drawings: DisplayLists, target: Target, weighted: bool = False
    ) -> NDArray[np.float64]:
        if len(target.pixels.shape) == 3 and target.area >= render.FEWEST_PIXELS_A_PART:
            return np.array([self.error(drawings.one(0), target, weighted)])
        squares = kernels.squared_errors(drawings.native, target.pixels, weighted)
        return np.sqrt(squares / (3 * target.area))


def on_cpu(batch: Batch) -> kernels.Batch:
    """For the steps that only the processor has. Settings that need them never get a GPU."""
    assert isinstance(batch, kernels.Batch)
    return batch


ONE_THREAD = CpuBackend(Pool(1))
