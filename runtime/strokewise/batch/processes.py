"""Keeps worker processes warm, and finds the file that killed or stalled one."""

import contextlib
import itertools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from typing import IO, Any, cast

from strokewise.batch.feeding import Address, GpuServer
from strokewise.batch.job import Item, Job
from strokewise.batch.records import Record, Result
from strokewise.batch.worker import GPU_LOST, OUT_OF_MEMORY, Worker
from strokewise.support.errors import BatchError, TimedOut
from strokewise.support.threads import available_cores

# A fit stops itself at its time limit. This much later, it is taken to be stuck in a decoder.
GRACE_SECONDS = 3
# Each fit frees a few megabytes. Left to itself, glibc gives them back and faults them in again.
TUNING = {
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "OPENBLAS_NUM_THREADS": "1",
}


class _Died(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(_ending(status))
        self.status = status


class _Process:
    def __init__(self, job: Job) -> None:
        # Not multiprocessing, which would run the caller's script again.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", "from strokewise.batch.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=job.cwd if os.path.isdir(job.cwd) else None,
            env=TUNING
            | os.environ
            | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent.
        )
        self._requests = cast(IO[bytes], self._child.stdin)
        self._replies = cast(IO[bytes], self._child.stdout)

    def ask(self, request: Any, seconds: float | None = None) -> Any:
        alarm, start = threading.Timer(seconds or 0, self.kill), time.monotonic()
        if seconds:
            alarm.start()
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            reply = pickle.load(self._replies)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            status = self.close()
            if seconds and time.monotonic() - start >= seconds:
                raise TimeoutError from None
            raise _Died(status) from None
        finally:
            alarm.cancel()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def kill(self) -> None:
        self._child.kill()

    def close(self) -> int:
        self.kill()
        for stream in (self._requests, self._replies):
            with contextlib.suppress(OSError):
                stream.close()
        return self._child.wait()


def _ending(status: int) -> str:
    if status < 0:
        return signal.strsignal(-status) or f"signal {-status}"
    known = {OUT_OF_MEMORY: "out of memory", GPU_LOST: "the GPU's process died"}
    return known.get(status, f"exit status {status}")


class Processes:
    """Starts a process for each thread that calls `run`, and each GPU. A dead one is replaced."""

    def __init__(self, job: Job, threads_each: int = 1, threads: int | None = None) -> None:
        self._job, self._threads = job, threads_each
        self._gpu_threads = max(1, (threads or available_cores()) // len(job.devices))
        self._gpus: dict[str, tuple[_Process, Address]] = {}
        self._starting_gpu, self._retrying = threading.Lock(), threading.Lock()
        self._sockets = contextlib.ExitStack()
        self._mine, self._lock = threading.local(), threading.Lock()
        self._devices = itertools.cycle(job.devices)
        self._started: set[_Process] | None = set()  # None once it is closed.

    def run(self, items: Sequence[Item]) -> list[Result]:
        try:
            return self._attempt(items)
        except (_Died, TimeoutError):
            # Each is tried alone, so that no file is blamed for another's fault. Workers share a
            # GPU's process, so they take turns at this.
            with self._retrying if self._gpus else contextlib.nullcontext():
                return [self._alone(item) for item in items]

    def close(self) -> None:
        with self._lock:
            started, self._started = self._started, None
        for process in started or ():
            process.close()
        with self._starting_gpu:
            self._sockets.close()

    def _alone(self, item: Item) -> Result:
        start = time.monotonic()
        try:
            return self._attempt([item])[0]
        except TimeoutError:
            cause = str(TimedOut.after(self._job.options["timeout"]))
        except _Died as death:
            cause = f"it killed its worker ({death})"
        return Record.failure(item.name, cause, time.monotonic() - start), None

    def _attempt(self, items: Sequence[Item]) -> list[Result]:
        if (gpu := getattr(self._mine, "gpu", None)) and not gpu.is_alive():
            self._end_worker()
        process = getattr(self._mine, "process", None) or self._start()
        each = self._job.options.get("timeout")
        try:
            results: list[Result] = process.ask(items, each and each * len(items) + GRACE_SECONDS)
        except (_Died, TimeoutError) as error:
            if isinstance(error, _Died) and error.status == GPU_LOST and self._mine.gpu:
                self._end(self._mine.gpu)
            self._end_worker()
            raise
        return results

    def _end_worker(self) -> None:
        self._end(self._mine.process)
        self._mine.process = self._mine.gpu = None

    def _end(self, process: _Process) -> None:
        process.close()
        with self._lock:
            (self._started or set()).discard(process)

    def _start(self) -> _Process:
        with self._lock:
            device = self._mine.device = getattr(self._mine, "device", None) or next(self._devices)
        gpu, address = (None, None) if device == "cpu" else self._server_of(device)
        process = self._launch("a worker", Worker, self._threads, address)
        self._mine.process, self._mine.gpu = process, gpu
        return process

    def _server_of(self, device: str) -> tuple[_Process, Address]:
        with self._starting_gpu:
            if device not in self._gpus or not self._gpus[device][0].is_alive():
                folder = self._sockets.enter_context(tempfile.TemporaryDirectory())
                address = Address(os.path.join(folder, "gpu"), os.urandom(32))
                settings = device, self._gpu_threads, address
                self._gpus[device] = (
                    self._launch(f"the process for {device}", GpuServer, *settings),
                    address,
                )
            return self._gpus[device]

    def _launch(self, name: str, kind: type, *arguments: Any) -> _Process:
        with self._lock:
            if self._started is None:
                raise BatchError("the batch was stopped")
            self._started.add(process := _Process(self._job))
        try:
            process.ask((kind, self._job, *arguments))
        except _Died as death:
            raise BatchError(f"{name} could not start ({death})") from None
        return process
