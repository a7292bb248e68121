"""Where chunks run: in processes on this machine, or on a Dask cluster."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from strokewise.batch.job import Item, Job
from strokewise.batch.processes import Processes
from strokewise.batch.worker import Result
from strokewise.errors import BatchError, OptionError, StrokewiseError, reason

Pending = Callable[[], list[Result]]
"""Waits for a chunk's results."""

CONNECT_SECONDS = 20


class Local:
    def __init__(self, job: Job, threads: int, inputs: int) -> None:
        self._workers = max(1, min(threads, inputs))
        self._processes = Processes(job, threads // self._workers)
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
        self._job, self._run = job, os.urandom(8).hex()
        self._workers, self._counted = 1, -float("inf")

    def workers(self) -> int:
        if time.monotonic() > self._counted + 2:  # A cluster may grow.
            self._workers, self._counted = (
                max(1, sum(self._client.nthreads().values())),
                time.monotonic(),
            )
        return self._workers

    def submit(self, items: Sequence[Item]) -> Pending:
        # In one opaque piece, which Dask need not search for futures.
        future = self._client.submit(_Task(self._run, self._job, items), pure=False)

        def result() -> list[Result]:
            try:
                results: list[Result] = future.result()
            except StrokewiseError:
                raise
            except Exception as error:  # Dask has many, and a remote one may be anything.
                raise BatchError(f"the cluster failed: {reason(error)}; run it again") from error
            return results

        return result

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be gone.
            self._client.run(_end_run, self._run, on_error="ignore")
        self._client.close()


# On a Dask worker: the warm processes of each run.
_runs: dict[str, Processes] = {}
_lock = threading.Lock()
# A client that was killed never ends its run.
MOST_RUNS = 4


class _Task:
    __name__ = "strokewise"

    def __init__(self, run: str, job: Job, items: Sequence[Item]) -> None:
        self._run, self._job, self._items = run, job, items

    def __call__(self) -> list[Result]:
        if not os.path.isdir(self._job.state):
            raise BatchError("a worker cannot see the output folder; it must be on a shared disk")
        with _lock:
            processes = _runs[self._run] = (
                _runs.pop(self._run) if self._run in _runs else Processes(self._job)
            )
            if len(_runs) > MOST_RUNS:
                _runs.pop(next(iter(_runs))).close()
        return processes.run(self._items)


def _end_run(run: str) -> None:
    with _lock:
        if run in _runs:
            _runs.pop(run).close()
