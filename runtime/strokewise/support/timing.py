"""The clock of `strokewise bench` and of the benchmarks."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")
Clock = Callable[[], float]


def timed(
    work: Callable[[], T], repeats: int = 3, clock: Clock = time.process_time
) -> tuple[T, float]:
    """The result of `work()`, and the median of its seconds: by default, of CPU time."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return result, float(np.median(times))


def repeat(work: Callable[[], object], seconds: float, fewest: int, most: int) -> list[float]:
    """The wall seconds of each call, for as many as start within `seconds`."""
    times, end = list[float](), time.perf_counter() + seconds
    while len(times) < fewest or (time.perf_counter() < end and len(times) < most):
        times.append(timed(work, 1, time.perf_counter)[1])
    return times


def percentiles_ms(times: Sequence[float], *percents: int) -> dict[str, float]:
    return {f"p{each}": 1000 * float(np.percentile(times, each)) for each in percents}
