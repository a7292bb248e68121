"""A worker process: it reads, fits and writes the files of one chunk after another."""

import contextlib
import os
import pickle
import queue
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from strokewise import export
from strokewise.batch.job import LINES, Item, Job
from strokewise.batch.lines import to_line
from strokewise.batch.outputs import write_output
from strokewise.batch.records import Record
from strokewise.devices import Device
from strokewise.drawing import Drawing
from strokewise.errors import DrawingError, ImageError, OptionError, OutputError, StrokewiseError
from strokewise.files import read_bytes
from strokewise.images import reading
from strokewise.options import fit_options
from strokewise.streaming import batch_size
from strokewise.threads import Pool

Result = tuple[Record, bytes | None]  # With the drawing's line for a shard.
Source = bytes | str | StrokewiseError

OUT_OF_MEMORY = 3  # The exit status.
# A larger file is not read ahead: a refusal or a reduced decoding needs only some of it.
READ_AHEAD_BYTES = 32 << 20


class Worker:
    def __init__(self, job: Job, device: str, threads: int) -> None:
        self._job, self._device = job, Device(device, Pool(threads))
        self._fit = self._device.job(fit_options(job.options))
        self._reader, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.group_size = 1 if job.folders else batch_size(self._fit)

    def run(self, items: Sequence[Item]) -> list[Result]:
        """While one group is fitted, the next ones are read and the last ones are written."""
        groups = [items[i : i + self.group_size] for i in range(0, len(items), self.group_size)]
        reads = [self._reader.submit(lambda g: list(map(_read, g)), group) for group in groups]
        writes: list[Future[list[Result]]] = []
        for group, read in zip(groups, reads, strict=True):
            sources, start = read.result(), time.perf_counter()
            encoded = list(map(self._encode, group, sources, self._fit_group(group, sources)))
            seconds = (time.perf_counter() - start) / len(group)
            if len(writes) > 1:
                writes[-2].result()  # Bounds what waits for a slow disk.
            writes.append(self._writer.submit(list, self._write(group, encoded, seconds)))
        return [result for write in writes for result in write.result()]

    def _fit_group(
        self, group: Sequence[Item], sources: list[Source]
    ) -> list[Drawing | StrokewiseError]:
        if not self._job.folders:
            return self._fit.fit_each(sources)
        try:
            fit = self._device.job(fit_options(self._job.options | group[0].companions))
        except (DrawingError, ImageError, OptionError) as error:
            return [error]
        return fit.fit_each(sources)

    def _encode(
        self, item: Item, source: Any, drawing: Drawing | StrokewiseError
    ) -> tuple[Drawing, dict[str, bytes]] | StrokewiseError:
        if isinstance(drawing, StrokewiseError):
            return drawing
        extras = self._job.extras._replace(image=source, title=item.name.rpartition("/")[2])
        try:
            return drawing, {
                name: to_line(item.name, drawing)
                if name == LINES
                else export.encode(drawing, name, extras)
                for name in self._job.formats
            }
        except (ImageError, OptionError) as error:
            return error

    def _write(
        self,
        group: Sequence[Item],
        encoded: list[tuple[Drawing, dict[str, bytes]] | StrokewiseError],
        seconds: float,
    ) -> Iterator[Result]:
        for item, each in zip(group, encoded, strict=True):
            if isinstance(each, StrokewiseError):
                yield _failure(item, each, seconds)
                continue
            (drawing, files), stem = each, os.path.join(self._job.output, item.name)
            line = files.pop(LINES, None)
            try:
                receipts = {
                    n: write_output(f"{stem}.{n}", data, self._job.state, n in item.recorded)
                    for n, data in files.items()
                }
            except OutputError as error:
                yield _failure(item, error, seconds)
                continue
            yield (
                Record(
                    item.name,
                    "ok",
                    drawing.error,
                    len(drawing),
                    round(seconds, 4),
                    None,
                    item.key,
                    receipts,
                ),
                line,
            )


def _read(item: Item) -> Source:
    try:
        with reading(None):
            if os.path.isdir(item.path):
                os.scandir(item.path).close()  # It is an input because this failed before.
            if not os.path.isfile(item.path):
                raise ValueError("it is not a regular file")
            return item.path if item.size > READ_AHEAD_BYTES else read_bytes(item.path)
    except ImageError as error:
        return error


def _failure(item: Item, error: Exception, seconds: float) -> Result:
    cause = str(error)
    for role, path in {"the image": item.path, **item.companions}.items():
        cause = cause.replace(repr(path), role)
    return Record.failure(item.name, cause, seconds), None


def serve() -> None:
    """Answers the job, and then each chunk, that arrives on stdin."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A user's basis may print.
    warnings.filterwarnings("ignore", module="PIL")
    requests = queue.SimpleQueue[Any]()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError), open(0, "rb") as stream:
            while True:
                requests.put(pickle.load(stream))
        os._exit(0)  # The run has ended or was killed, and another may be about to start.

    threading.Thread(target=listen, daemon=True).start()
    worker, reply = None, object()
    while True:
        request = requests.get()
        try:
            if worker is None:
                sys.path += request[0].search_path
                worker = Worker(*request)
                reply = None
            else:
                reply = worker.run(request)
        except StrokewiseError as error:
            reply = error
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        pickle.dump(reply, replies)
        replies.flush()
