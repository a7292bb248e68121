"""Where chunks run: in processes on this machine, or on a Dask cluster."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from strokewise.batch.job import Item, Job
from strokewise.batch.processes import Processes
from strokewise.batch.records import Result
from strokewise.support.errors import BatchError, OptionError, StrokewiseError, reason
from strokewise.support.log import logger

Pending = Callable[[], list[Result]]
"""Waits for a chunk's results."""

# How long to wait for a scheduler, and for a worker where it has none.
CONNECT_SECONDS, WORKER_SECONDS = 20, 30
POLL_SECONDS = 2  # Soon enough to notice a loss, and no load on the scheduler.


class Local:
    def __init__(self, job: Job, threads: int, inputs: int) -> None:
        self._workers = max(1, min(threads, inputs))
        self._processes = Processes(job, threads // self._workers, threads)
        self._executor = ThreadPoolExecutor(self._workers, "strokewise-batch")

    def workers(self) -> int:
        return self._workers

    def submit(self, items: Sequence[Item]) -> Pending:
        return self._executor.submit(self._processes.run, items).result

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._processes.close()
        self._executor.shutdown()


class Cluster:
    """Dask gives a chunk to another worker if the one that has it is lost."""

    def __init__(self, job: Job, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise OptionError(
                "a scheduler needs an extra: pip install 'strokewise[dask]'"
            ) from None
        try:
            self._client: Any = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise BatchError(f"cannot reach the scheduler {address}: {reason(error)}") from error
        self._job, self._address = job, address
        self._workers, self._counted = 1, -float("inf")
        self._last_seen = time.monotonic()  # When it last had a worker.

    def workers(self) -> int:
        """Raises once the cluster has been without any for too long."""
        if (now := time.monotonic()) > self._counted + POLL_SECONDS:  # A cluster may change.
            with self._asking():
                threads = self._client.sync(self._count, callback_timeout=CONNECT_SECONDS)
            if threads or self._workers:
                self._last_seen = now
            if not threads and self._workers:
                logger.warning(f"the cluster has no worker; waiting {WORKER_SECONDS} s for one")
            self._workers, self._counted = threads, now
            if now > self._last_seen + WORKER_SECONDS:
                raise BatchError("the cluster has no worker; start some, and run it again")
        return max(self._workers, 1)

    async def _count(self) -> int:
        return sum((await self._client.nthreads()).values())

    def submit(self, items: Sequence[Item]) -> Pending:
        with self._asking():
            # In one opaque piece, which Dask need not search for futures.
            future = self._client.submit(_Task(self._job, items), pure=False)

        def result() -> list[Result]:
            while True:
                with self._asking(), contextlib.suppress(TimeoutError):
                    results: list[Result] = future.result(POLL_SECONDS)
                    return results
                self.workers()

        return result

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except StrokewiseError:
            raise
        except Exception as error:  # Dask has many, and a remote one may be anything.
            if self._client.status != "running" or isinstance(error, OSError | CancelledError):
                message = f"lost the scheduler {self._address}; start it, and run it again"
                raise BatchError(message) from error
            raise BatchError(f"the cluster failed: {reason(error)}; run it again") from error

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be gone.
            if self._client.status == "running":
                self._client.run(_end_run, self._job.run, on_error="ignore")
        # A client that is trying to reconnect logs a traceback as it closes.
        its_logger = logging.getLogger("distributed.client")
        its_logger.addFilter(quiet := lambda _: False)
        try:
            with contextlib.suppress(TimeoutError):
                self._client.close(POLL_SECONDS)
        finally:
            its_logger.removeFilter(quiet)


# On a Dask worker: the warm processes of each run.
_runs: dict[str, Processes] = {}
_lock = threading.Lock()
# A client that was killed never ends its run.
MOST_RUNS = 4


class _Task:
    __name__ = "strokewise"

    def __init__(self, job: Job, items: Sequence[Item]) -> None:
        self._job, self._items = job, items

    def __call__(self) -> list[Result]:
        if not os.path.isdir(self._job.state):
            raise BatchError("a worker cannot see the output folder; it must be on a shared disk")
        with _lock:
            run = self._job.run
            processes = _runs[run] = _runs.pop(run) if run in _runs else Processes(self._job)
            if len(_runs) > MOST_RUNS:
                _runs.pop(next(iter(_runs))).close()
        return processes.run(self._items)


def _end_run(run: str) -> None:
    with _lock:
        if run in _runs:
            _runs.pop(run).close()
