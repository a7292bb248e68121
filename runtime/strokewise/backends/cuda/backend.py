"""The GPU's side of `Backend`."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.cuda import native, starting
from strokewise.backends.cuda.controller import GpuController
from strokewise.backends.cuda.crowd import crowd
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
from strokewise.images.formats import check_array_shape
from strokewise.images.reading import (
    ImageSource,
    WorkSize,
    gpu_of,
    read_for_fitting,
    reading,
    snapshot,
)
from strokewise.images.stacks import Group, host_array, read_stack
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


class GpuTarget(Target):
    """Its pixels are on the GPU."""

    pixels: Any

    def shrunk_pixels(self, size: Size) -> Any:
        return crowd.patiently(lambda: self.pixels.shrink(*size))

    def with_weights(self, plane: Pixels) -> Self:
        return replace(self, pixels=crowd.patiently(lambda: self.pixels.with_weights(plane)))


def _target(images: Any, size: WorkSize, matte: Color | None) -> Target:
    images = (
        images if matte is None else crowd.patiently(functools.partial(images.flattened, matte))
    )
    *_, height, width, planes = images.shape
    return GpuTarget(images, (width, height), planes == 4).for_fitting(size((width, height)))


class GpuBackend:
    # An H100 holds about 400 blocks at once, three to a processor, and a small image has one.
    batch_images, batch_commands, batch_bytes, least_batch = 1024, 102_400, 256 << 20, 512
    largest_tile = 256  # Smaller than the processor's, so that there are more blocks at once.

    def __init__(self, pool: Pool, device: int) -> None:
        self.pool, self.name, self.stream = pool, f"cuda:{device}", stream_of(device)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (native().Failure, native().OutOfMemory) as error:
            raise DeviceError(f"{self.name}: {error}") from error

    def stack_images(self, commands: int, pixels: int) -> int:
        most = self.batch_commands // commands, self.batch_bytes // (3 * pixels)
        return min(self.batch_images, *most)

    def array(self, source: Any, channels_first: bool, is_stack: bool) -> Any:
        if gpu_of(source) is None:
            return host_array(source, channels_first, is_stack)
        with self.guarded(), native().Current(self.stream):
            # Given our stream, the tensor's owner makes it wait for what is still being written.
            capsule = source.__dlpack__(stream=self.stream.handle)
        return native().Tensor(capsule, self.stream.device, is_stack, channels_first)

    def snapshot(self, source: Any, most_pixels: int) -> tuple[ImageSource, int]:
        if gpu_of(source) is None:
            return snapshot(source, most_pixels)
        with reading(source), self.guarded():
            check_array_shape(tuple(source.shape), most_pixels)
            is_ours = isinstance(source, native().Tensor)
            tensor = source if is_ours else self.array(source, False, False)
            ((_, image),) = crowd.patiently(lambda: tensor.read(self.stream))
        return image, image.nbytes

    def read(self, source: Any, size: WorkSize, matte: Color | None, most_pixels: int) -> Target:
        image: Any = self.snapshot(source, most_pixels)[0] if gpu_of(source) is not None else source
        if not isinstance(image, native().Image):
            return read_for_fitting(source, size, matte, most_pixels)
        with self.guarded():
            return _target(image, size, matte)

    def read_stack(self, stack: Any, size: WorkSize, matte: Color | None) -> list[Group]:
        if not isinstance(stack, native().Tensor):
            return read_stack(stack, size, matte)
        with reading(None), self.guarded():
            groups = crowd.patiently(lambda: stack.read(self.stream))
            return [(rows, _target(images, size, matte)) for rows, images in groups]

    def new_batch(self) -> Batch:
        batch: Batch = native().Batch(self.stream)
        return batch

    def proposing(self, batch: Any) -> Propose:
        features = functools.cache(batch.features)

        def propose(basis: Descriptor, controller: Controller) -> None:
            run = controller_on(self.stream.device, controller)
            proposals = run(features(run.run_windows), batch.window_count(), self.pool)
            batch.propose(basis.native, proposals, controller.proposal_shape[0])

        return propose

    def saved(
        self,
        batch: Any,
        targets: Sequence[Target],
        bases: Bases,
        precisions: Sequence[Precision],
        measures: bool,
    ) -> DisplayLists:
        references = [target.reference.pixels for target in targets] if measures else []
        arrays, squares = batch.saved(precisions, [basis.native for basis in bases], references)
        batch.clear()
        drawings = saved_lists(arrays, targets, bases)
        if measures:
            drawings.headers["error"] = np.sqrt(
                squares / (3 * drawings.headers["error_size"].prod(1))
            )
        return drawings

    def together(self, work: Work[T, R], images: Sequence[T], pixels: int) -> list[R]:
        size = max(1, self.stream.free_bytes() // (2 * BYTES_A_PIXEL * pixels))
        results, done = list[R](), 0
        while part := images[done : done + size]:
            its = functools.partial(work, part)
            if fitted := crowd.attempt(its) if len(part) > 1 else [crowd.patiently(its)]:
                results += fitted[0]
                done += len(part)
            else:
                size = (len(part) + 1) // 2
        return results

    def map_tiles(self, work: Work[T, R], tiles: Sequence[T]) -> Iterator[R]:
        return iter(self.together(work, tiles, 2 * self.largest_tile**2))

    def refit(self, parts: Sequence[RefitPart], goal: RefitGoal) -> list[Refitted]:
        return list(self.stream.refit([(part.drawing.native, *part[1:]) for part in parts], *goal))

    def render(self, drawing: DisplayList, size: Size) -> Pixels:
        picture: Pixels = np.asarray(self.stream.render(drawing.native, 1, *size, 4))[0]
        return picture

    def render_stack(self, drawings: DisplayLists, size: Size, channels: int) -> Any:
        return self.stream.render(drawings.native, len(drawings), *size, channels)

    def error(self, drawing: DisplayList, target: Target, weighted: bool = False) -> float:
        return float(self.errors(drawing, target, weighted)[0])

    def errors(
        self, drawings: DisplayList | DisplayLists, target: Target, weighted: bool = False
    ) -> NDArray[np.float64]:
        squares: NDArray[np.float64] = self.stream.squared_errors(
            drawings.native, target.pixels, weighted
        )
        return np.sqrt(squares / (3 * target.area))
