"""The backend for the processor's own cores."""

import contextlib
from collections.abc import Iterator, Sequence

from strokewise.backends import render
from strokewise.backends.protocol import Batch, Propose, R, RefitGoal, RefitPart, Refitted, T, Work
from strokewise.bases.descriptor import Descriptor
from strokewise.commands.display_list import DisplayList
from strokewise.images.reading import read_for_fitting, snapshot
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.networks.controller import Controller
from strokewise.support.pixels import Pixels, Size
from strokewise.support.threads import Pool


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
    new_batch = staticmethod(kernels.Batch)

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def proposing(self, batch: Batch) -> Propose:
        native, features = on_cpu(batch), None

        def propose(basis: Descriptor, controller: Controller) -> None:
            nonlocal features
            features = native.features() if features is None else features
            native.propose(basis.native, controller(features)[0])

        return propose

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


def on_cpu(batch: Batch) -> kernels.Batch:
    """For the steps that only the processor has. Settings that need them never get a GPU."""
    assert isinstance(batch, kernels.Batch)
    return batch


ONE_THREAD = CpuBackend(Pool(1))
