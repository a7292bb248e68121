"""What a worker does to each group of files: a drawing for each, or what was wrong with it."""

import abc
from collections.abc import Sequence
from functools import cached_property, partial

from strokewise.backends.cpu import CpuBackend
from strokewise.batch.feeding import Address, FeedingBackend, GpuClient
from strokewise.batch.job import Item, Job
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.pipeline import fit_targets
from strokewise.fitting.settings import Context
from strokewise.fitting.streaming import batch_size, fit_each
from strokewise.options import pack_settings, trace_settings
from strokewise.support.errors import (
    DrawingError,
    ImageError,
    OptionError,
    StrokewiseError,
    TimedOut,
)
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool
from strokewise.tasks.pack import PackSettings, pack_as_drawing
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


class _OneByOne(abc.ABC):
    group_size = 1

    def __init__(self, job: Job, threads: int, _gpu: Address | None) -> None:
        self._options, self._pool = job.options, Pool(threads)

    def draw(
        self, group: Sequence[Item], sources: Sequence[Source]
    ) -> list[DisplayList | StrokewiseError]:
        (item,), (source,) = group, sources
        if isinstance(source, StrokewiseError):
            return [source]
        try:
            return [self._draw_one(item, source)]
        except (ImageError, OptionError, TimedOut) as error:
            return [error]

    @abc.abstractmethod
    def _draw_one(self, item: Item, source: bytes | str) -> DisplayList: ...


class Tracing(_OneByOne):
    def _draw_one(self, _item: Item, source: bytes | str) -> DisplayList:
        return trace_image(source, trace_settings(self._options), self._pool, Monitor())


class Packing(_OneByOne):
    @cached_property
    def _settings(self) -> PackSettings:
        return pack_settings(self._options)

    def _draw_one(self, item: Item, source: bytes | str) -> DisplayList:
        own = item.companions and pack_settings(self._options | item.companions)
        return pack_as_drawing(source, own or self._settings, self._pool, Monitor())


TASKS: dict[str, type[Fitting | Tracing | Packing]] = {
    "fit": Fitting,
    "trace": Tracing,
    "pack": Packing,
}
