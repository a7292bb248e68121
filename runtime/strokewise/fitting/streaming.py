"""Many images: cuts them into batches for the threads, and keeps each image's failure."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, NamedTuple, TypeVar

from strokewise.backends.choice import Device
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.pipeline import fit_targets, read
from strokewise.fitting.settings import Context
from strokewise.images.reading import ImageSource, gpu_of
from strokewise.images.target import Target
from strokewise.support.errors import ImageError, OptionError, StrokewiseError, TimedOut
from strokewise.support.monitor import Monitor

T = TypeVar("T")


class _Run(NamedTuple, Generic[T]):
    """Items, and the failure that ended them. It is raised once they have been handed on."""

    items: list[T | StrokewiseError]
    failure: Exception | None = None


def batch_size(context: Context) -> int:
    settings, backend, _ = context
    return min(max(backend.batch_commands // settings.likely_count, 1), backend.batch_images)


def fit_each(
    images: Iterable[ImageSource | StrokewiseError],
    context: Context,
    fit: Callable[[Sequence[Target], Context], list[DisplayList]] = fit_targets,
) -> list[DisplayList | StrokewiseError]:
    """A drawing for each image, or what was wrong with that image."""
    results: list[Any] = list(images)
    waiting, (settings, backend, monitor), held = dict[int, Target](), context, 0
    # These are limits for one image. But a GPU would idle, so its whole batch first tries for one.
    go_alone = settings.max_bytes or (settings.timeout and backend.least_batch == 1)

    def attempt(targets: list[Target], limit: Monitor | None = None) -> Sequence[Any]:
        try:
            return fit(
                targets, context._replace(monitor=limit or monitor.limited(settings.timeout))
            )
        except (TimedOut, OptionError) as error:
            if isinstance(error, TimedOut) and len(targets) > 1:
                return [attempt([target])[0] for target in targets]
            return [error] * len(targets)

    def flush(limit: Monitor | None = None) -> None:
        for place, drawing in zip(waiting, attempt([*waiting.values()], limit), strict=True):
            results[place] = drawing
        waiting.clear()

    for place, image in enumerate(results):
        limit = monitor.limited(settings.timeout)
        if isinstance(image, StrokewiseError):
            continue
        try:
            waiting[place] = read(image, context)
        except (ImageError, OptionError) as error:
            results[place] = error
            continue
        held += waiting[place].reference.pixels.nbytes
        if go_alone or held > backend.batch_bytes:
            flush(limit if go_alone else None)
            held = 0
    if waiting:
        flush()
    return results


def fit_stream(
    images: Iterable[ImageSource], context: Context, device: Device, raising: bool
) -> Generator[DisplayList | StrokewiseError]:
    def fit(placed: tuple[Context, _Run[ImageSource]]) -> _Run[DisplayList]:
        its_context, batch = placed
        return _Run(fit_each(batch.items, its_context), batch.failure)

    try:
        for results, failure in context.backend.pool.map(fit, _batches(images, context, device)):
            for result in results:
                if raising and isinstance(result, StrokewiseError):
                    raise result
                yield result
            if failure:
                raise failure
    finally:
        context.monitor.stop()  # Other threads may still be at work.


def _batches(
    images: Iterable[ImageSource], context: Context, device: Device
) -> Iterator[tuple[Context, _Run[ImageSource]]]:
    """The images of a batch are all in one place, and get the backend for that place."""
    contexts: dict[int | None, Context] = {None: context}
    batch: list[ImageSource | StrokewiseError] = []
    held, lacking = 0, context.settings.beyond_gpu()
    try:
        for image in images:
            try:
                if (place := gpu_of(image)) not in contexts:
                    contexts[place] = context._replace(backend=device.backend(lacking, image))
                if batch and contexts[place].backend.name != context.backend.name:
                    yield context, _Run(batch)
                    batch, held = [], 0
                context = contexts[place]
                copy, nbytes = context.backend.snapshot(image, context.settings.max_pixels)
                batch.append(copy)
                held += nbytes
            except ImageError as error:
                batch.append(error)
            if len(batch) >= _fair_size(context, images) or held > context.backend.batch_bytes:
                yield context, _Run(batch)
                batch, held = [], 0
    except Exception as error:  # The caller's iterator may raise anything.
        yield context, _Run(batch, error)
    else:
        yield context, _Run(batch)


def _fair_size(context: Context, images: Iterable[ImageSource]) -> int:
    """Smaller where there are few images, so that no thread is idle."""
    if not isinstance(images, Sized):
        return batch_size(context)
    share = len(images) // context.backend.pool.threads
    return min(batch_size(context), max(share, context.backend.least_batch))
