"""The GPU's side of `Backend`."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from strokewise.backends.cpu import Backend, Paints, RefitGoal, RefitPart
from strokewise.backends.cuda import native, starting
from strokewise.backends.cuda.controller import RUN_WINDOWS, GpuController
from strokewise.bases import descriptor as bases
from strokewise.commands import render
from strokewise.commands.table import Custom
from strokewise.drawing import Drawing
from strokewise.images.formats import check_array_shape
from strokewise.images.reading import (
    Color,
    ImageSource,
    Pixels,
    Size,
    Target,
    WorkSize,
    is_on_gpu,
    reading,
)
from strokewise.kernels import kernels
from strokewise.networks.controller import Controller, Windows
from strokewise.support.errors import DeviceError
from strokewise.support.threads import Pool

T = TypeVar("T")
R = TypeVar("R")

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


class GpuBackend(Backend):
    batch_images, batch_commands, batch_bytes = 512, 51_200, 256 << 20
    least_batch = 128  # About one image for each multiprocessor.
    largest_tile = 256  # Smaller than the processor's, so that there are more blocks at once.

    def __init__(self, pool: Pool, device: int) -> None:
        super().__init__(pool)
        self.name, self.stream = f"cuda:{device}", stream_of(device)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (native().Failure, native().OutOfMemory) as error:
            raise DeviceError(f"{self.name}: {error}") from error

    def snapshot(self, source: Any, most_pixels: int) -> tuple[ImageSource, int]:
        if not is_on_gpu(source):
            return super().snapshot(source, most_pixels)
        with reading(source), self.guarded(), native().Current(self.stream):
            check_array_shape(tuple(source.shape), most_pixels)
            # Given our stream, the tensor's owner makes it wait for what is still being written.
            image = self.stream.from_dlpack(source.__dlpack__(stream=self.stream.handle))
        return image, image.nbytes

    def read(self, source: Any, size: WorkSize, matte: Color | None, most_pixels: int) -> Target:
        image: Any = self.snapshot(source, most_pixels)[0] if is_on_gpu(source) else source
        if not isinstance(image, native().Image):
            return super().read(source, size, matte, most_pixels)
        with self.guarded():
            image = image if matte is None else image.flattened(matte)
            height, width, planes = image.shape
            return Target(image, (width, height), planes == 4).for_fitting(size((width, height)))

    def on_device(self, pixels: Pixels) -> Any:
        return self.stream.upload(pixels) if isinstance(pixels, np.ndarray) else pixels

    def new_batch(self, customs: Sequence[Custom], adds: bool, alpha: float) -> kernels.Batch:
        return cast(kernels.Batch, _Batch(self, native().Batch(self.stream, adds, alpha)))

    def windows(self, batch: kernels.Batch) -> Windows:
        return _Windows(batch, self.stream.device)

    def together(
        self, work: Callable[[Sequence[T]], list[R]], images: Sequence[T], pixels: int
    ) -> list[R]:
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

    def map_tiles(self, work: Callable[[Sequence[T]], list[R]], tiles: Sequence[T]) -> Iterator[R]:
        return iter(self.together(work, tiles, 2 * self.largest_tile**2))

    def render(self, drawing: Drawing, size: Size) -> Pixels:
        return np.asarray(self.stream.render(*render.native(drawing), *size))

    def error(self, drawing: Drawing, target: Target, weighted: bool = False) -> float:
        picture = self.stream.render(*render.native(drawing), *target.work_size)
        return math.sqrt(
            picture.squared_error(self.on_device(target.pixels), weighted) / (3 * target.area)
        )

    def refit(self, parts: Sequence[RefitPart], goal: RefitGoal) -> list[Paints]:
        uploaded = [part._replace(pixels=self.on_device(part.pixels)).native for part in parts]
        paints: list[Paints] = self.stream.refit(uploaded, *goal)
        return paints


class _Batch:
    """The GPU's batch, with the two methods in which the processor's differs."""

    def __init__(self, backend: GpuBackend, batch: Any) -> None:
        self._backend, self._batch = backend, batch

    def add(self, target: Pixels, width: float, height: float, palette: Any, **others: Any) -> None:
        self._batch.add(self._backend.on_device(target), width, height, **others)

    def clear(self) -> None:
        self._batch = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)


class _Windows(Windows):
    def __init__(self, batch: Any, device: int) -> None:
        self._batch, self._device = batch, device
        self._on_gpu = batch.features(RUN_WINDOWS)

    def propose(self, basis: bases.Basis, controller: Controller) -> None:
        on_gpu = controller_on(self._device, controller)
        proposals = on_gpu(self._on_gpu, self._batch.window_count())
        self._batch.propose(basis.number, proposals, on_gpu.per_window)
