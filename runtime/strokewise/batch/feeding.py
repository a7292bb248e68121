"""One process for each GPU. Workers decode and write, and send it their images to fit."""

import contextlib
import threading
from collections.abc import Mapping, Sequence
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import NamedTuple

from strokewise.backends.choice import Device
from strokewise.backends.cpu import CpuBackend
from strokewise.backends.cuda.backend import GpuBackend
from strokewise.batch.job import Job
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.pipeline import fit_groups, in_order
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.support.errors import OptionError, StrokewiseError
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool


class Address(NamedTuple):
    path: str
    """Of a Unix socket, in a folder that only its user can open."""
    key: bytes


class GpuLost(Exception):
    """The GPU's process has died."""


class GpuServer:
    """A thread serves each worker, so one's controllers run while the kernels work for another."""

    def __init__(self, job: Job, device: str, threads: int, address: Address) -> None:
        self._job, self._settings = job, job.settings({})
        self._backend = Device(device, Pool(threads)).backend(self._settings.beyond_gpu())
        self._listener = Listener(address.path, "AF_UNIX", threads, address.key)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            with contextlib.suppress(OSError, EOFError, AuthenticationError):  # It died meanwhile.
                worker = self._listener.accept()
                threading.Thread(target=self._serve, args=(worker,), daemon=True).start()

    def _serve(self, worker: Connection) -> None:
        with worker, contextlib.suppress(OSError, EOFError):
            while True:
                worker.send(self._fit(*worker.recv()))

    def _fit(self, companions: Mapping[str, str], targets: Sequence[Target]) -> object:
        try:
            settings = self._job.settings(companions) if companions else self._settings
            if lacking := settings.beyond_gpu():
                return OptionError(f"the GPU has no kernels for {lacking}")
            monitor = Monitor().limited(settings.timeout)
            return fit_groups(targets, Context(settings, self._backend, monitor))
        except StrokewiseError as error:
            return error


class FeedingBackend(CpuBackend):
    """Reads images on the host, in batches that fill a GPU."""

    batch_images, batch_commands = GpuBackend.batch_images, GpuBackend.batch_commands
    batch_bytes, least_batch = GpuBackend.batch_bytes, GpuBackend.least_batch


class GpuClient:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._server: Connection | None = None

    def fit(
        self, companions: Mapping[str, str], targets: Sequence[Target], _: Context
    ) -> list[DisplayList]:
        try:
            self._server = self._server or Client(self._address.path, "AF_UNIX", self._address.key)
            self._server.send((companions, targets))
            reply = self._server.recv()
        except (OSError, EOFError) as error:
            raise GpuLost from error
        if isinstance(reply, StrokewiseError):
            raise reply
        return in_order(reply)
