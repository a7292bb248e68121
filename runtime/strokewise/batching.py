"""Cuts a stream of images into batches, and gives each batch to a thread."""

from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from strokewise.drawing import Drawing
from strokewise.errors import StrokewiseError
from strokewise.fitting import FitJob
from strokewise.images import ImageSource, Target, snapshot
from strokewise.threads import map_in_order

T = TypeVar("T")

# Large images go in small batches, which bounds the memory in flight.
BATCH_BYTES = 4 << 20


class _Run(NamedTuple, Generic[T]):
    """Items, and the failure that ended them. It is raised once they have been handed on."""

    items: list[T]
    failure: Exception | None = None


def map_batches(
    job: FitJob, images: Iterable[ImageSource], size: int, threads: int
) -> Iterator[Drawing]:
    def fit(batch: _Run[ImageSource]) -> _Run[Drawing]:
        drawings: list[Drawing] = []
        targets: list[Target] = []
        failure = batch.failure
        for image in batch.items:
            try:
                targets.append(job.read(image))
            except StrokewiseError as error:
                failure = error
                break
            if sum(target.pixels.nbytes for target in targets) > BATCH_BYTES:
                drawings += job.fit(targets)
                targets = []
        return _Run(drawings + job.fit(targets), failure)

    try:
        for drawings, failure in map_in_order(fit, _batches(images, size), threads):
            yield from drawings
            if failure:
                raise failure
    finally:
        job.monitor.stop()  # Other threads may still be at work.


def _batches(images: Iterable[ImageSource], size: int) -> Iterator[_Run[ImageSource]]:
    batch: list[ImageSource] = []
    held = 0
    try:
        for image in images:
            copy, nbytes = snapshot(image)
            batch.append(copy)
            held += nbytes
            if len(batch) == size or held > BATCH_BYTES:
                yield _Run(batch)
                batch, held = [], 0
    except Exception as error:  # The caller's iterator may raise anything.
        yield _Run(batch, error)
    else:
        yield _Run(batch)
