"""What a worker does to each group of files: a drawing for each, or what was wrong with it."""

from collections.abc import Sequence
from functools import partial

from strokewise.backends.cpu import CpuBackend
from strokewise.batch.feeding import Address, FeedingBackend, GpuClient
from strokewise.batch.job import Item, Job
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.pipeline import fit_targets
from strokewise.fitting.settings import Context
from strokewise.fitting.streaming import batch_size, fit_each
from strokewise.options import trace_settings
from strokewise.support.errors import (
    DrawingError,
    ImageError,
    OptionError,
    StrokewiseError,
    TimedOut,
)
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool
from strokewise.tasks.trace import trace_image

Source = bytes | str | StrokewiseError


class Fitting:
    def __init__(self, job: Job, threads: int, gpu: Address | None) -> None:
        self._job, self._gpu = job, gpu and GpuClient(gpu)
        backend = (FeedingBackend if gpu else CpuBackend)(Pool(threads))
        self._context = Context(job.settings({}), backend, Monitor())
        self.group_size = 1 if job.folders else batch_size(self._context)

    def draw(
        self, group: Sequence[Item], sources: Sequence[Source]
    ) -> list[DisplayList | StrokewiseError]:
        context, companions = self._context, group[0].companions
        try:
            if companions:
                context = context._replace(settings=self._job.settings(companions))
        except (DrawingError, ImageError, OptionError) as error:
            return [error]
        return fit_each(
            sources, context, partial(self._gpu.fit, companions) if self._gpu else fit_targets
        )


class Tracing:
    group_size = 1

    def __init__(self, job: Job, threads: int) -> None:
        self._settings, self._pool = trace_settings(job.options), Pool(threads)

    def draw(
        self, _group: Sequence[Item], sources: Sequence[Source]
    ) -> list[DisplayList | StrokewiseError]:
        (source,) = sources
        if isinstance(source, StrokewiseError):
            return [source]
        try:
            return [trace_image(source, self._settings, self._pool, Monitor())]
        except (ImageError, OptionError, TimedOut) as error:
            return [error]
