"""Chooses the processor for each call, from the device asked for, the options and the input."""

import functools
import math
import re
from typing import Any, cast

import numpy as np

from strokewise.backends import cuda
from strokewise.backends.cpu import ONE_THREAD, CpuBackend
from strokewise.backends.cuda.backend import GpuBackend
from strokewise.backends.protocol import Backend, FitStart, results
from strokewise.bases.descriptor import BUILT_IN
from strokewise.commands.display_list import DisplayList
from strokewise.custom.names import choose
from strokewise.images.reading import gpu_of, read_target
from strokewise.images.target import Target
from strokewise.networks.controller import Controller
from strokewise.support.errors import ImageError, OptionError, StrokewiseError
from strokewise.support.threads import Pool, shared_pool

# In its trial, the GPU's error may be this many times the processor's. One small fit is noisy.
TRIAL_SLACK = 1.25


def check_device(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name):
        raise OptionError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    return name


def why_unusable(device: int) -> str | None:
    count, why = cuda.survey()
    if device >= count:
        there_are = "there is 1 GPU" if count == 1 else f"there are {count} GPUs"
        return f"{there_are}, from 0" if count else why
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
    target = read_target(image)
    try:
        gpu = GpuBackend(ONE_THREAD.pool, device)
        ours, wanted = _trial_fit(gpu, target), _trial_fit(ONE_THREAD, target)
        error_there, error_here = gpu.error(ours, target), ONE_THREAD.error(ours, target)
    except (StrokewiseError, cuda.native().Failure) as error:
        return f"a trial fit failed ({error})"
    most = TRIAL_SLACK * ONE_THREAD.error(wanted, target)
    if abs(error_there - error_here) > 0.1 or error_here > most:
        return "a trial fit gave a wrong result"
    return None


def _trial_fit(backend: Backend, target: Target) -> DisplayList:
    """One pass and one sweep of straight shapes, and then of curved ones."""
    blank = DisplayList(*target.size, "over", None)
    bases = BUILT_IN["triangle"], BUILT_IN["stroke"]
    start = FitStart(blank, np.zeros(0), np.zeros(0, bool), 10, math.inf, fit_background=True)
    batch = backend.new_batch()
    batch.add(target.pixels, start)
    for count, basis in zip((12, 24), bases, strict=True):
        batch.pick_windows([count], 1, 1)
        backend.proposing(batch)(basis, cast(Controller, choose(basis.name).controller))
        batch.place([count], 10, 0.3)
        batch.sweep(6, 0.08, 0)
    return results(batch, [start], bases)[0].drawing


def backend_on(gpu: int | None) -> Backend:
    """For calls that are made on no engine."""
    return CpuBackend(shared_pool()) if gpu is None else GpuBackend(shared_pool(), gpu)


class Device:
    def __init__(self, name: str, pool: Pool) -> None:
        self._name, self.pool = check_device(name), pool
        self._number = int(name.partition(":")[2] or 0)
        if name.startswith("cuda"):
            self.backend(None)

    def backend(self, lacking: str | None, image: Any = None) -> Backend:
        """`lacking` is what the work needs that the GPU does not have.

        The CPU is usually faster, so `auto` takes a GPU only for an image that is on it.
        """
        if self._name == "auto" and (number := gpu_of(image)) is not None:
            if why := (lacking and f"it has no kernels for {lacking}") or why_unusable(number):
                raise ImageError(f"the image is on cuda:{number}, but {why}; move it to the host")
            return GpuBackend(self.pool, number)
        if not self._name.startswith("cuda"):
            return CpuBackend(self.pool)
        if why := why_unusable(self._number):
            raise OptionError(f"device {self._name!r} is not available: {why}")
        if lacking:
            raise OptionError(
                f"device {self._name!r} has no kernels for {lacking}; use auto or cpu"
            )
        return GpuBackend(self.pool, self._number)
