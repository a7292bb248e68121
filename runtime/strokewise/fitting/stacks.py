"""Arrays in and arrays out: cuts a stack of images into batches, and joins their drawings."""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from strokewise.backends.choice import Device
from strokewise.backends.protocol import Backend, RefitGoal
from strokewise.bases.descriptor import Descriptor
from strokewise.commands.display_lists import DisplayLists
from strokewise.fitting.direct import fit_direct, is_direct
from strokewise.fitting.extraction import measured_stack
from strokewise.fitting.large.refit import WHOLE_PIXELS
from strokewise.fitting.pipeline import fit_targets, prepared, read_size
from strokewise.fitting.refit import refit_stack
from strokewise.fitting.settings import Context, Settings
from strokewise.fitting.streaming import fit_stream
from strokewise.images.faces import Faces
from strokewise.images.formats import check_array_shape
from strokewise.images.reading import ImageSource, gpu_of, reading
from strokewise.images.stacks import Group, ListedStack
from strokewise.images.target import Target, require_same_shape
from strokewise.images.weights import AnyWeights
from strokewise.support.errors import ImageError, OptionError, StrokewiseError, TimedOut
from strokewise.support.monitor import Monitor, ProgressCallback


def as_stack(images: Any, backend: Backend, channels_first: bool, most_pixels: int) -> Any:
    """With its channels last, or None if they are not arrays of one shape."""
    if hasattr(images, "__dlpack__"):
        if channels_first and len(images.shape) != 4:
            raise ImageError(f"channels_first needs (N, C, H, W), not {tuple(images.shape)}")
        with reading(None):
            stack = backend.array(images, channels_first, True)
    elif ListedStack.suits(images):
        stack = ListedStack(list(with_channels_last(images)) if channels_first else images)
    else:
        return None
    if len(shape := tuple(stack.shape)) == 4 and shape[1] in (1, 3, 4) and shape[3] > 4:
        raise ImageError(f"the images are {shape}; for (N, C, H, W), give channels_first=True")
    with reading(None):
        check_array_shape(shape[1:], most_pixels)
    return stack


def with_channels_last(images: Iterable[Any], device: Device | None = None) -> Iterator[Any]:
    for place, image in enumerate(images):
        if not hasattr(image, "__dlpack__"):
            yield image
        elif len(image.shape) != 3:
            raise _named(place, ImageError("channels_first needs (C, H, W)"))
        elif device is None:
            yield np.moveaxis(image, 0, -1)
        else:
            with reading(None):
                view = device.backend(None, image).array(image, True, False)
            yield view


def fit_stack(stack: Any, context: Context, progress: ProgressCallback | None) -> DisplayLists:
    settings, backend, _ = context
    done = 0
    monitor = _overall(progress, lambda: done / stack.shape[0])

    def fit(rows: range) -> DisplayLists:
        its = context._replace(monitor=monitor.limited(settings.timeout))
        size = partial(read_size, settings)
        groups = backend.read_stack(stack[rows.start : rows.stop], size, settings.background)
        return _in_order(groups, lambda _, target: _fit_alike(target, its))

    parts = []
    try:
        for part in _map_batches(fit, stack, backend, settings.likely_count):
            parts.append(part)
            done += len(part)
            monitor.report(1)
    finally:
        monitor.stop()
    return _joined(parts, settings)


def _fit_alike(stack: Target, context: Context) -> DisplayLists:
    # An image with no face has no weights at all, so it is no longer like the others.
    if not isinstance(context.settings.weights, Faces):
        whole = prepared(stack, context)
        if is_direct(whole, context.settings):
            return fit_direct([whole], context)
    drawings = fit_targets([prepared(stack.take(n), context) for n in range(stack.count)], context)
    return DisplayLists.joined(list(map(DisplayLists.of_one, drawings)))


def fit_listed(
    images: Iterable[ImageSource],
    context: Context,
    device: Device,
    progress: ProgressCallback | None,
) -> tuple[DisplayLists, int | None]:
    """For images of any kinds and sizes. It also gives the GPU that held them all, if one did."""
    names, places = list[str | None](), set[int | None]()

    def noted(image: ImageSource) -> ImageSource:
        names.append(os.fspath(image) if isinstance(image, str | os.PathLike) else None)
        places.add(gpu_of(image))
        return image

    sources = list(map(noted, images)) if isinstance(images, list | tuple) else map(noted, images)
    parts: list[DisplayLists] = []
    total = len(sources) if isinstance(sources, list) else math.inf
    monitor = _overall(progress, lambda: len(parts) / total)
    results = fit_stream(sources, context._replace(monitor=monitor), device, raising=False)
    with contextlib.closing(results):
        for result in results:
            if isinstance(result, StrokewiseError):
                raise _named(len(parts), result) from result
            parts.append(DisplayLists.of_one(result))
    Monitor(progress).report(1)
    drawings = _joined(parts, context.settings).with_headers(name=names)
    return drawings, places.pop() if len(places) == 1 else None


def can_refit_together(drawings: DisplayLists, stack: Any) -> bool:
    """Not where an image is refitted in tiles, or may need its drawing's background as a matte."""
    if stack is None or math.prod(stack.shape[1:3]) > WHOLE_PIXELS:
        return False
    return tuple(stack.shape[3:]) != (4,) or not drawings.headers["background"].any()


def refit_with_stack(
    drawings: DisplayLists,
    stack: Any,
    goal: RefitGoal,
    weights: AnyWeights | None,
    backend: Backend,
) -> DisplayLists:
    if stack.shape[0] != len(drawings):
        raise OptionError(f"refit needs one image for each of its {len(drawings)} drawings")
    monitor = Monitor()

    def refit(rows: Any, target: Target) -> DisplayLists:
        its = drawings.take(rows)
        for width, height in np.unique(its.headers["size"], axis=0).tolist():
            require_same_shape("drawing", (width, height), target.size)
        target = weights.apply(target) if weights else target
        solved = refit_stack(its, target, backend, goal._replace(check=monitor.check))
        return measured_stack(solved, target, backend)

    def refit_alike(rows: Any, target: Target) -> DisplayLists:
        def some(part: Any) -> list[DisplayLists]:
            within = slice(part.start, part.stop)
            return [refit(rows[within], target.take(within))]

        pixels = math.prod(stack.shape[1:3])
        return DisplayLists.joined(backend.together(some, range(target.count), pixels))

    def work(rows: range) -> DisplayLists:
        groups = backend.read_stack(stack[rows.start : rows.stop], lambda size: size, None)
        return _in_order(groups, lambda places, target: refit_alike(rows.start + places, target))

    try:
        parts = list(_map_batches(work, stack, backend, drawings.headers["count"].max(initial=1)))
    finally:
        monitor.stop()
    return DisplayLists.joined(parts, drawings.blend)


def _overall(progress: ProgressCallback | None, share: Callable[[], float]) -> Monitor:
    """Tells the share of all the images. A batch's own would go back and forth between threads."""
    return Monitor(progress and (lambda _: progress(share())))


def _map_batches(
    work: Callable[[range], DisplayLists], stack: Any, backend: Backend, commands: int
) -> Iterator[DisplayLists]:
    def guarded(rows: range) -> DisplayLists:
        try:
            with backend.guarded():
                return work(rows)
        except (ImageError, TimedOut) as error:
            if len(rows) == 1:
                raise _named(rows.start, error) from error
        # Each is tried alone, which finds the bad one, and gives each the whole time limit.
        return DisplayLists.joined([guarded(range(row, row + 1)) for row in rows])

    count, pixels = stack.shape[0], math.prod(stack.shape[1:3])
    fair = max(-(-count // backend.pool.threads), backend.least_batch)
    step = max(1, min(fair, backend.stack_images(commands, pixels)))
    return backend.pool.map(guarded, [range(count)[n : n + step] for n in range(0, count, step)])


def _in_order(groups: list[Group], work: Callable[[Any, Target], DisplayLists]) -> DisplayLists:
    if len(groups) == 1:
        return work(*groups[0])
    joined = DisplayLists.joined([work(*group) for group in groups])
    return joined.take(np.concatenate([rows for rows, _ in groups]).argsort())


def _joined(parts: list[DisplayLists], settings: Settings) -> DisplayLists:
    """Kinds are numbered as the bases were given, so that they agree from batch to batch."""
    # An own basis has only the variants that were drawn, so one that was never drawn is left out.
    drawn = {basis.name for part in parts for basis in part.geometry.bases if basis.is_own}
    built_in = {basis.name for basis in settings.bases if not basis.is_own}
    bases = [
        Descriptor(basis.name) if basis.is_own else basis
        for basis in settings.bases
        if not basis.is_own or basis.name in drawn - built_in
    ]
    return DisplayLists.joined(parts, settings.blend, bases)


def _named(place: int, error: StrokewiseError) -> StrokewiseError:
    return type(error)(f"images[{place}]: {error}")
