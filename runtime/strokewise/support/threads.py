"""How work is spread over threads. The kernels and ONNX Runtime both release the GIL."""

import contextlib
import functools
import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from strokewise.support import checks
from strokewise.support.errors import OptionError

T = TypeVar("T")
R = TypeVar("R")

# The files that hold a container's CPU quota and its period, in cgroups version 2 and version 1.
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


@functools.cache
def cpu_quota(root: Path = Path("/sys/fs/cgroup")) -> float:
    for names in QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit.
            quota, period = map(int, " ".join((root / n).read_text() for n in names).split())
            if quota > 0:
                return quota / period
    return math.inf


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


def checked_threads(threads: int) -> int:
    return checks.named(OptionError, "threads", checks.whole, threads, 1, 4096)


class Pool:
    """Threads that start when they are first needed. Work that runs on them may use them too."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._member = threading.local()
        self._executors: dict[int, ThreadPoolExecutor] = {}  # By process: a fork has no threads.

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self.threads,)

    def map(self, work: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
        """Like `map`, with `ahead` items, or two a thread, taken ahead of the results."""
        if self.threads == 1 or (isinstance(items, Sized) and len(items) <= 1):
            yield from map(work, items)
            return
        executor, pending = self._executor(), deque[tuple[Future[R], T]]()
        try:
            for item in items:
                pending.append((executor.submit(work, item), item))
                if len(pending) == (ahead or 2 * self.threads):
                    yield self._take_first(pending, work)
            while pending:
                yield self._take_first(pending, work)
        finally:
            for future, _ in pending:
                future.cancel()

    def _executor(self) -> ThreadPoolExecutor:
        return self._executors.get(os.getpid()) or self._executors.setdefault(
            os.getpid(),
            ThreadPoolExecutor(self.threads, "strokewise", setattr, (self._member, "inside", True)),
        )

    def _take_first(self, pending: deque[tuple[Future[R], T]], work: Callable[[T], R]) -> R:
        # One of the pool's own threads does what no other has begun, or all could end up waiting.
        for index in range(len(pending) if hasattr(self._member, "inside") else 0):
            future, item = pending[index]
            if pending[0][0].done():
                break
            if future.cancel():
                pending[index] = Future(), item
                pending[index][0].set_result(work(item))
        return pending.popleft()[0].result()


def ahead(items: Iterable[T], count: int, abort: Callable[[], object]) -> Generator[T]:
    """The same items, of which a thread of its own makes up to `count` before they are taken.

    If they are not all taken, `abort` should hasten the one that is being made.
    """
    iterator = iter(items)

    def take() -> list[T]:
        return list(itertools.islice(iterator, 1))

    executor = ThreadPoolExecutor(1, "strokewise")
    try:
        pending = deque(executor.submit(take) for _ in range(count))
        while taken := pending.popleft().result():
            pending.append(executor.submit(take))
            yield taken[0]
    except BaseException:
        abort()
        raise
    finally:
        executor.shutdown(cancel_futures=True)


@functools.cache
def shared_pool() -> Pool:
    """For calls that are made on no engine."""
    return Pool(available_cores())
