"""The GPU's side of `Backend`."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from strokewise.backends.cuda import native, starting
from strokewise.backends.cuda.controller import RUN_WINDOWS, GpuController
from strokewise.backends.protocol import Batch, Propose, R, RefitGoal, RefitPart, Refitted, T, Work
from strokewise.bases.descriptor import Descriptor
from strokewise.commands.display_list import DisplayList
from strokewise.images.formats import check_array_shape
from strokewise.images.reading import (
    ImageSource,
    WorkSize,
    gpu_of,
    read_for_fitting,
    reading,
    snapshot,
)
from strokewise.images.target import Target
from strokewise.networks.controller import Controller
from strokewise.support.errors import DeviceError
from strokewise.support.pixels import Color, Pixels, Size
from strokewise.support.threads import Pool

# A fit's canvas and table, and what about thirty layers of boxes hide, for each pixel.
BYTES_A_PIXEL = 600


_stream = functools.cache(lambda device: native().Stream(device))
_controller = functools.lru_cache(maxsize=64)(GpuController)


def stream_of(device: int) -> Any:
    with starting:
        return _stream(device)


def controller_on(device: int, controller: Controller) -> GpuController:
    with starting:
        return _controller(controller, stream_of(device))


class _Crowd:
    """The threads that hold memory on a GPU. One that has run out can wait for the others'."""

    def __init__(self) -> None:
        self._changed, self._running, self.successes = threading.Condition(), 0, 0

    @contextlib.contextmanager
    def joined(self) -> Iterator[None]:
        with self._changed:
            self._running += 1
        try:
            yield
            self.successes += 1
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def may_have_freed(self, successes_before: int) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: not self._running or self.successes > successes_before)
            return self.successes > successes_before


_crowd = _Crowd()


class GpuTarget(Target):
    """Its pixels are on the GPU."""

    pixels: Any

    def shrunk_pixels(self, size: Size) -> Any:
        return self.pixels.shrink(*size)

    def with_weights(self, plane: Pixels) -> Self:
        return replace(self, pixels=self.pixels.with_weights(plane))


class GpuBackend:
    # About four images for each multiprocessor, and one at least.
    batch_images, batch_commands, batch_bytes, least_batch = 512, 51_200, 256 << 20, 128
    largest_tile = 256  # Smaller than the processor's, so that there are more blocks at once.

    def __init__(self, pool: Pool, device: int) -> None:
        self.pool, self.name, self.stream = pool, f"cuda:{device}", stream_of(device)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (native().Failure, native().OutOfMemory) as error:
            raise DeviceError(f"{self.name}: {error}") from error

    def snapshot(self, source: Any, most_pixels: int) -> tuple[ImageSource, int]:
        if gpu_of(source) is None:
            return snapshot(source, most_pixels)
        with reading(source), self.guarded(), native().Current(self.stream):
            check_array_shape(tuple(source.shape), most_pixels)
            # Given our stream, the tensor's owner makes it wait for what is still being written.
            image = self.stream.from_dlpack(source.__dlpack__(stream=self.stream.handle))
        return image, image.nbytes

    def read(self, source: Any, size: WorkSize, matte: Color | None, most_pixels: int) -> Target:
        image: Any = self.snapshot(source, most_pixels)[0] if gpu_of(source) is not None else source
        if not isinstance(image, native().Image):
            return read_for_fitting(source, size, matte, most_pixels)
        with self.guarded():
            image = image if matte is None else image.flattened(matte)
            height, width, planes = image.shape
            return GpuTarget(image, (width, height), planes == 4).for_fitting(size((width, height)))

    def new_batch(self) -> Batch:
        batch: Batch = native().Batch(self.stream)
        return batch

    def proposing(self, batch: Any) -> Propose:
        features = batch.features(RUN_WINDOWS)

        def propose(basis: Descriptor, controller: Controller) -> None:
            run = controller_on(self.stream.device, controller)
            proposals = run(features, batch.window_count())
            batch.propose(basis.native, proposals, controller.proposal_shape[0])

        return propose

    def together(self, work: Work[T, R], images: Sequence[T], pixels: int) -> list[R]:
        size = max(1, self.stream.free_bytes() // (2 * BYTES_A_PIXEL * pixels))
        results: list[R] = []
        while part := images[len(results) :][:size]:
            successes = _crowd.successes
            try:
                with _crowd.joined():
                    results += work(part)
            except native().OutOfMemory:
                if len(part) == 1 and not _crowd.may_have_freed(successes):
                    raise
                size = (len(part) + 1) // 2
        return results

    def map_tiles(self, work: Work[T, R], tiles: Sequence[T]) -> Iterator[R]:
        return iter(self.together(work, tiles, 2 * self.largest_tile**2))

    def refit(self, parts: Sequence[RefitPart], goal: RefitGoal) -> list[Refitted]:
        return list(self.stream.refit([(part.drawing.native, *part[1:]) for part in parts], *goal))

    def render(self, drawing: DisplayList, size: Size) -> Pixels:
        return np.asarray(self.stream.render(drawing.native, *size))

    def error(self, drawing: DisplayList, target: Target, weighted: bool = False) -> float:
        picture = self.stream.render(drawing.native, *target.work_size)
        return math.sqrt(picture.squared_error(target.pixels, weighted) / (3 * target.area))
