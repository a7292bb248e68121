"""A worker process: it reads, fits and writes the files of one chunk after another."""

import contextlib
import logging
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from strokewise.batch.archives import Archives
from strokewise.batch.feeding import Address, GpuLost
from strokewise.batch.job import Item, Job, content_of
from strokewise.batch.outputs import fatal_if_unwritable, receipt, write_output
from strokewise.batch.records import FAILED, OK, Record, Result
from strokewise.batch.shard_kinds import SHARD_FORMATS
from strokewise.batch.tasks import TASKS, Source
from strokewise.commands.display_list import DisplayList
from strokewise.formats import encoding, manifest, shards
from strokewise.formats.packed import Unpacked
from strokewise.images.reading import reading
from strokewise.support.errors import (
    ImageError,
    OptionError,
    OutputError,
    StrokewiseError,
)
from strokewise.support.files import read_bytes

Encoded = tuple[Result, dict[str, bytes]]  # With the bytes of each file.

OUT_OF_MEMORY, GPU_LOST = 3, 4  # Exit statuses.
# A larger file is not read ahead: a refusal or a reduced decoding needs only some of it.
READ_AHEAD_BYTES = 32 << 20


class Worker:
    def __init__(self, job: Job, threads: int, gpu: Address | None) -> None:
        self._job, self._archives = job, Archives()
        self._task = TASKS[job.task](job, threads, gpu)
        self._claims = os.path.join(job.state, f"claims-{os.urandom(8).hex()}")
        self._reader, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.group_size = self._task.group_size

    def run(self, items: Sequence[Item]) -> list[Result]:
        """While one group is fitted, the next ones are read and the last ones are written."""
        groups = [items[i : i + self.group_size] for i in range(0, len(items), self.group_size)]
        reads = [self._reader.submit(lambda g: list(map(self._read, g)), group) for group in groups]
        writes: list[Future[list[Result]]] = []
        for group, read in zip(groups, reads, strict=True):
            (sources, contents), start = zip(*read.result(), strict=True), time.perf_counter()
            drawings = self._task.draw(group, sources)
            encoded = list(map(self._encode, group, sources, contents, drawings))
            seconds = (time.perf_counter() - start) / len(group)
            if len(writes) > 1:
                writes[-2].result()  # Bounds what waits for a slow disk.
            writes.append(self._writer.submit(self._write, group, encoded, seconds))
        return [result for write in writes for result in write.result()]

    def _encode(
        self, item: Item, source: Any, content: str, drawing: DisplayList | StrokewiseError
    ) -> Encoded:
        if isinstance(drawing, StrokewiseError):
            return (_failure(item, drawing), None), {}
        extras = self._job.extras._replace(image=source, title=item.name.rpartition("/")[2])
        try:
            line = _line(item.name, drawing) if self._job.shard_formats else None
            files = {
                name: encoding.encode(drawing, name, extras)
                for name in self._job.formats
                if name not in SHARD_FORMATS
            }
        except (ImageError, OptionError) as error:
            return (_failure(item, error), None), {}
        record = Record(
            item.name,
            OK,
            drawing.error,
            len(drawing),
            key=item.key,
            outputs={name: receipt(data) for name, data in files.items()},
            error_size=drawing.error_size,
            settings=item.settings,
            source=item.source,
            content=content,
        )
        return (self._job.judged(record), line), files

    def _write(self, group: Sequence[Item], encoded: list[Encoded], seconds: float) -> list[Result]:
        records = [record._replace(time=round(seconds, 4)) for (record, _), _ in encoded]
        # The records go first. After a kill, a file that has none would pass for the user's.
        with fatal_if_unwritable(OSError), open(self._claims, "a", encoding="ascii") as claims:
            claims.writelines(record.to_line() for record in records if record.outputs)
        return [
            (self._write_files(item, record, files), line)
            for item, record, ((_, line), files) in zip(group, records, encoded, strict=True)
        ]

    def _write_files(self, item: Item, record: Record, files: dict[str, bytes]) -> Record:
        stem = os.path.join(self._job.output, item.name)
        for name in list(record.outputs):
            try:
                ours = item.ours.get(name, ())
                write_output(f"{stem}.{name}", files[name], self._job.state, ours)
            except OutputError as error:
                del record.outputs[name]
                record = record._replace(status=FAILED, cause=str(error))
        return record

    def _read(self, item: Item) -> tuple[Source, str]:
        """With the hash of its content."""
        try:
            with reading(None):
                source = self._archives.read(item.path, item.member) if item.member else _file(item)
                return source, content_of(source)
        except ImageError as error:
            return error, ""


def _line(name: str, drawing: DisplayList) -> bytes:
    if isinstance(drawing, Unpacked):
        return manifest.to_line(name, drawing)
    return shards.to_line(drawing, input=name)


def _file(item: Item) -> bytes | str:
    if os.path.isdir(item.path):
        os.scandir(item.path).close()  # It is an input because this failed before.
    if not os.path.isfile(item.path):
        raise ValueError("it is not a regular file")
    return item.path if item.size > READ_AHEAD_BYTES else read_bytes(item.path)


def _failure(item: Item, error: Exception) -> Record:
    cause = str(error)
    for role, path in {"the image": item.path, **item.companions}.items():
        cause = cause.replace(repr(path), role)
    return Record.failure(item.name, cause)


def serve() -> None:
    """Becomes the Worker or the GpuServer that stdin asks for, and then answers each chunk."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A user's basis may print.
    logging.getLogger("strokewise").setLevel(logging.ERROR)  # The records say it all.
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
                kind, job, *arguments = request
                sys.path += job.search_path
                worker = kind(job, *arguments)
                reply = None
            else:
                reply = worker.run(request)
        except StrokewiseError as error:
            reply = error
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except GpuLost:
            os._exit(GPU_LOST)
        pickle.dump(reply, replies)
        replies.flush()
