"""Cuts a stream of images into batches, and gives each batch to a thread."""

from collections.abc import Iterable, Iterator, Sized
from typing import Generic, NamedTuple, TypeVar

from strokewise.drawing import Drawing
from strokewise.errors import ImageError, StrokewiseError
from strokewise.fitting import FitJob
from strokewise.images import ImageSource

T = TypeVar("T")


class _Run(NamedTuple, Generic[T]):
    """Items, and the failure that ended them. It is raised once they have been handed on."""

    items: list[T | StrokewiseError]
    failure: Exception | None = None


def batch_size(job: FitJob) -> int:
    backend = job.backend
    return min(max(backend.batch_commands // job.options["count"], 1), backend.batch_images)


def fit_stream(
    job: FitJob, images: Iterable[ImageSource], raising: bool
) -> Iterator[Drawing | StrokewiseError]:
    def fit(batch: _Run[ImageSource]) -> _Run[Drawing]:
        return _Run(job.fit_each(batch.items), batch.failure)

    try:
        for results, failure in job.backend.pool.map(fit, _batches(job, images)):
            for result in results:
                if raising and isinstance(result, StrokewiseError):
                    raise result
                yield result
            if failure:
                raise failure
    finally:
        job.monitor.stop()  # Other threads may still be at work.


def _batches(job: FitJob, images: Iterable[ImageSource]) -> Iterator[_Run[ImageSource]]:
    backend, size = job.backend, batch_size(job)
    if isinstance(images, Sized):
        size = min(
            size, max(len(images) // backend.pool.threads, backend.least_batch)
        )  # So that no thread is idle.
    batch: list[ImageSource | StrokewiseError] = []
    held = 0
    try:
        for image in images:
            try:
                copy, nbytes = backend.snapshot(image, job.options["max_pixels"])
                batch.append(copy)
                held += nbytes
            except ImageError as error:
                batch.append(error)
            if len(batch) == size or held > backend.batch_bytes:
                yield _Run(batch)
                batch, held = [], 0
    except Exception as error:  # The caller's iterator may raise anything.
        yield _Run(batch, error)
    else:
        yield _Run(batch)
