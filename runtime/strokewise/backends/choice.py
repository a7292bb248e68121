"""Chooses the processor for each call, from the device asked for, the options and the input."""

import copy
import functools
import re
from typing import Any

import numpy as np

from strokewise.backends import cuda
from strokewise.backends.cpu import ONE_THREAD, Backend
from strokewise.fitting.stages import FitJob
from strokewise.images.reading import gpu_of
from strokewise.options import fit_options
from strokewise.support.errors import ImageError, OptionError, StrokewiseError
from strokewise.support.threads import Pool

# In its trial, the GPU's error may be this many times the processor's. One small fit is noisy.
TRIAL_SLACK = 1.25


def check_device(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name):
        raise OptionError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    return name


def why_unusable(device: int) -> str | None:
    count, why = cuda.survey()
    if device >= count:
        return (
            f"there {'is 1 GPU' if count == 1 else f'are {count} GPUs'}, from 0" if count else why
        )
    try:
        with cuda.starting:
            return _trial(device)
    except cuda.native().OutOfMemory:  # It is tried again on the next call.
        return "its memory is full"


@functools.cache
def _trial(device: int) -> str | None:
    """A small fit, which shows a GPU that our kernels were not built for, or that miscomputes."""
    y, x = np.mgrid[:48, :64]
    image = np.dstack([x / 64, np.hypot(x - 30, y - 20) < 14, np.sin(x * y / 200) ** 2])
    options = fit_options({"count": 24, "bases": ["triangle", "stroke"]})
    try:
        backend = _gpu_backend(ONE_THREAD.pool, device)
        jobs = FitJob(options, backend=backend), FitJob(options)
        ours, wanted = (job.fit([job.read(image)], job.monitor)[0] for job in jobs)
    except (StrokewiseError, cuda.native().Failure) as error:
        if isinstance(error.__cause__, cuda.native().OutOfMemory):
            raise error.__cause__ from None
        return f"a trial fit failed ({error})"
    error_there, error_here = ours.error or 0, ours.error_against(image)
    if abs(error_there - error_here) > 0.1 or error_here > TRIAL_SLACK * (wanted.error or 0):
        return "a trial fit gave a wrong result"
    return None


def _gpu_backend(pool: Pool, device: int) -> Backend:
    from strokewise.backends.cuda.backend import GpuBackend

    return GpuBackend(pool, device)


class Device:
    def __init__(self, name: str, pool: Pool) -> None:
        self._name, self._pool = check_device(name), pool
        self._number = int(name.partition(":")[2] or 0)
        if name.startswith("cuda"):
            self.backend(None)

    def backend(self, lacking: str | None, image: Any = None) -> Backend:
        """`lacking` is what the work needs that the GPU does not have.

        No GPU has been shown to beat the CPU, so `auto` takes one only for an image that is on it.
        """
        if self._name == "auto" and (number := gpu_of(image)) is not None:
            if why := (lacking and f"it has no kernels for {lacking}") or why_unusable(number):
                raise ImageError(f"the image is on cuda:{number}, but {why}; move it to the host")
            return _gpu_backend(self._pool, number)
        if not self._name.startswith("cuda"):
            return Backend(self._pool)
        if why := why_unusable(self._number):
            raise OptionError(f"device {self._name!r} is not available: {why}")
        if lacking:
            raise OptionError(
                f"device {self._name!r} has no kernels for {lacking}; use auto or cpu"
            )
        return _gpu_backend(self._pool, self._number)

    def placed(self, job: FitJob, image: Any = None) -> FitJob:
        """The job on the processor for that image. They share one monitor."""
        job = copy.copy(job)
        job.backend = self.backend(cuda.lacking(job), image)
        return job
