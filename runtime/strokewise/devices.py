"""Chooses the processor for each call, from the device that was asked for and the options."""

import re
from typing import Any

from strokewise.backend import Backend
from strokewise.errors import OptionError
from strokewise.fitting import FitJob
from strokewise.options import FitOptions
from strokewise.threads import Pool


def check_device(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name):
        raise OptionError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    return name


def may_use_gpu(name: str) -> bool:
    return False


class Device:
    def __init__(self, name: str, pool: Pool) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name):
            raise OptionError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
        self._name, self._cpu = name, Backend(pool)

    def backend(self, lacking: str | None) -> Backend:
        return self._cpu

    def job(self, options: FitOptions) -> FitJob:
        return FitJob(options, backend=self._cpu)
