"""Cuts a stream of images into batches, and gives each batch to a thread."""

from collections.abc import Iterable, Iterator, Sized
from typing import Generic, NamedTuple, TypeVar

from strokewise.backends.choice import Device
from strokewise.drawing import Drawing
from strokewise.fitting.stages import FitJob
from strokewise.images.reading import ImageSource, gpu_of
from strokewise.support.errors import ImageError, StrokewiseError

T = TypeVar("T")


class _Run(NamedTuple, Generic[T]):
    """Items, and the failure that ended them. It is raised once they have been handed on."""

    items: list[T | StrokewiseError]
    failure: Exception | None = None


def batch_size(job: FitJob) -> int:
    backend = job.backend
    return min(max(backend.batch_commands // job.count, 1), backend.batch_images)


def fit_stream(
    job: FitJob, device: Device, images: Iterable[ImageSource], raising: bool
) -> Iterator[Drawing | StrokewiseError]:
    def fit(placed: tuple[FitJob, _Run[ImageSource]]) -> _Run[Drawing]:
        its_job, batch = placed
        return _Run(its_job.fit_each(batch.items), batch.failure)

    try:
        for results, failure in job.backend.pool.map(fit, _batches(job, device, images)):
            for result in results:
                if raising and isinstance(result, StrokewiseError):
                    raise result
                yield result
            if failure:
                raise failure
    finally:
        job.monitor.stop()  # Other threads may still be at work.


def _batches(
    job: FitJob, device: Device, images: Iterable[ImageSource]
) -> Iterator[tuple[FitJob, _Run[ImageSource]]]:
    """The images of a batch are all in one place, and go to the job for that place."""
    jobs: dict[int | None, FitJob] = {None: job}
    batch: list[ImageSource | StrokewiseError] = []
    held = 0
    try:
        for image in images:
            try:
                if (place := gpu_of(image)) not in jobs:
                    jobs[place] = device.placed(job, image)
                if batch and jobs[place].backend.name != job.backend.name:
                    yield job, _Run(batch)
                    batch, held = [], 0
                job = jobs[place]
                copy, nbytes = job.backend.snapshot(image, job.options["max_pixels"])
                batch.append(copy)
                held += nbytes
            except ImageError as error:
                batch.append(error)
            if len(batch) >= _fair_size(job, images) or held > job.backend.batch_bytes:
                yield job, _Run(batch)
                batch, held = [], 0
    except Exception as error:  # The caller's iterator may raise anything.
        yield job, _Run(batch, error)
    else:
        yield job, _Run(batch)


def _fair_size(job: FitJob, images: Iterable[ImageSource]) -> int:
    """Smaller where there are few images, so that no thread is idle."""
    if not isinstance(images, Sized):
        return batch_size(job)
    share = len(images) // job.backend.pool.threads
    return min(batch_size(job), max(share, job.backend.least_batch))
