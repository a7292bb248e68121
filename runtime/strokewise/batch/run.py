"""One run of a batch: finds what is left to do, hands it out, and writes the report in order."""

import contextlib
import glob
import os
import shutil
import sqlite3
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import filelock

from strokewise.batch import BatchSummary, inputs
from strokewise.batch.job import LINES, Item, Job
from strokewise.batch.lines import Shards
from strokewise.batch.outputs import fatal_if_unwritable, is_intact
from strokewise.batch.records import Index, Record
from strokewise.batch.runners import Cluster, Local, Pending
from strokewise.batch.worker import Result
from strokewise.errors import BatchError, reason
from strokewise.files import FilePath
from strokewise.monitor import Monitor, ProgressCallback
from strokewise.threads import available_cores, checked_threads

# A chunk is long enough to hide the cost of handing it out, and short enough to repeat.
CHUNK_COMMANDS, GPU_CHUNK_COMMANDS, CHUNK_BYTES, CHUNK_ROWS = 3200, 51_200, 16 << 20, 512
# For each worker. The others go on for this long while one has a slow file.
CHUNKS_AHEAD = 8

Chunk = list[Item | Result]  # Files to fit, among rows that are already known.


def run(
    job: Job,
    sources: Iterable[FilePath],
    scheduler: str | None,
    threads: int | None,
    on_progress: Callable[[BatchSummary], object] | None,
    progress: ProgressCallback | None,
) -> BatchSummary:
    threads = available_cores() if threads is None else checked_threads(threads)
    monitor = Monitor(progress)

    def report(summary: BatchSummary) -> None:
        if on_progress:
            on_progress(summary)
        monitor.report((summary.fitted + summary.skipped + summary.failed) / max(summary.total, 1))

    with contextlib.ExitStack() as stack:
        index = stack.enter_context(contextlib.closing(Index()))
        with fatal_if_unwritable(sqlite3.Error):
            root = _find_inputs(index, sources, job.output)
            total = sum(1 for _ in _share(index, root, job.shard))
        runner = Local(job, threads, total) if scheduler is None else Cluster(job, scheduler)
        stack.callback(runner.close)
        with fatal_if_unwritable(sqlite3.Error):
            lock = stack.enter_context(_locked(job))
            summary = _Run(job, index, total, runner).finish(_share(index, root, job.shard), report)
            lock.release()
            shutil.rmtree(job.state)
    return summary


def _find_inputs(index: Index, sources: Iterable[FilePath], output: str) -> str:
    """Returns the deepest folder that holds all the sources."""
    root = None
    for source in map(os.fsdecode, sources):
        folder, paths = inputs.expand(source, output)
        if folder:
            root = os.path.commonpath([root or folder, folder])
        index.add_inputs(paths)
    if root is None or next(index.inputs(), None) is None:
        raise BatchError("no images were found")
    return os.path.join(root, "")


def _share(index: Index, root: str, shard: tuple[int, int]) -> Iterator[tuple[str, str]]:
    """Names and paths. By a hash of the name, so that a new file moves no other between shards."""
    for path in index.inputs():
        inside = path[len(root) :] if path.startswith(root) else os.path.relpath(path, root)
        name = inside.replace(os.sep, "/")
        if zlib.crc32(os.fsencode(name)) % shard[1] == shard[0]:
            yield name, path


@contextlib.contextmanager
def _locked(job: Job) -> Iterator[filelock.BaseFileLock]:
    os.makedirs(job.state, exist_ok=True)
    lock = filelock.FileLock(os.path.join(job.state, "lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise BatchError("another run is writing to this output folder") from None
    try:
        yield lock
    finally:
        lock.release()


class _Run:
    def __init__(self, job: Job, index: Index, total: int, runner: Local | Cluster) -> None:
        self._job, self._index, self._runner = job, index, runner
        report = os.path.join(job.output, f"report{job.tag}.jsonl")
        self._summary = BatchSummary(total, 0, 0, 0, report)
        if os.path.exists(report) and not index.add_records(report) and os.path.getsize(report):
            raise BatchError(f"{report!r} is in the way, and is not a report of strokewise")
        for name in glob.glob("*.tmp", root_dir=job.state):
            os.remove(os.path.join(job.state, name))
        journals = sorted(glob.glob("journal-*", root_dir=job.state))
        for name in journals:
            index.add_records(os.path.join(job.state, name))
        number = int(journals[-1][-6:]) + 1 if journals else 0
        self._journal = os.path.join(job.state, f"journal-{number:06}")
        self._shards = Shards(job, number, index)

    def finish(
        self, files: Iterable[tuple[str, str]], report: Callable[[BatchSummary], None]
    ) -> BatchSummary:
        waiting = deque[tuple[Chunk, Pending | None]]()
        with (
            contextlib.closing(self._shards),
            open(self._journal, "w", encoding="ascii") as journal,
        ):
            report(self._summary)
            for chunk in self._chunks(files):
                items = [row for row in chunk if isinstance(row, Item)]
                waiting.append((chunk, self._runner.submit(items) if items else None))
                while waiting and (
                    not waiting[0][1] or len(waiting) >= CHUNKS_AHEAD * self._runner.workers()
                ):
                    report(self._record(*waiting.popleft(), journal))
            while waiting:
                report(self._record(*waiting.popleft(), journal))
            if LINES in self._job.formats:
                self._shards.finish()
            os.fsync(journal.fileno())
        os.replace(self._journal, self._summary.report)
        return self._summary

    def _chunks(self, files: Iterable[tuple[str, str]]) -> Iterator[Chunk]:
        job, chunk = self._job, Chunk()
        commands = CHUNK_COMMANDS if job.devices[0] == "cpu" else GPU_CHUNK_COMMANDS
        most, todo, held = commands // max(job.options.get("count", 100), 50), 0, 0
        for seen, (name, path) in enumerate(files):
            chunk.append(row := self._row(name, path))
            todo += isinstance(row, Item)
            held += row.size if isinstance(row, Item) else len(row[1] or b"")
            # Chunks shrink towards the end, so that all the workers finish together.
            fair = (self._summary.total - seen) // (2 * self._runner.workers())
            if todo >= max(min(most, fair), 1) or held > CHUNK_BYTES or len(chunk) == CHUNK_ROWS:
                yield chunk
                chunk, todo, held = [], 0, 0
        yield chunk

    def _row(self, name: str, path: str) -> Item | Result:
        try:
            item = self._job.item(name, path)
        except (OSError, ValueError) as error:
            return Record.failure(name, f"cannot read the image: {reason(error)}"), None
        record, recorded = self._index.record(name)
        if record is not None:
            item = item._replace(recorded=tuple(record.outputs))
        if record is None or (record.status, record.key) != ("ok", item.key):
            return item
        line, stem = None, os.path.join(self._job.output, name)
        for kind in self._job.formats:
            if kind == LINES:
                in_shard = [each for each in record.outputs.items() if len(each[1]) == 3]
                line = self._shards.earlier_line(*in_shard[0]) if in_shard else None
                if line is None:
                    return item
            elif not is_intact(f"{stem}.{kind}", record.outputs.get(kind, [-1]), recorded):
                return item
        return record, line

    def _record(self, chunk: Chunk, pending: Pending | None, journal: IO[str]) -> BatchSummary:
        fresh = iter(pending() if pending else ())
        total, fitted, skipped, failed, report = self._summary
        for row in chunk:
            record, line = next(fresh) if isinstance(row, Item) else row
            if line is not None:
                files = {kind: each for kind, each in record.outputs.items() if len(each) == 2}
                record = record._replace(outputs=files | self._shards.add(line))
            journal.write(record.to_line())
            if record.status != "ok":
                failed += 1
            elif isinstance(row, Item):
                fitted += 1
            else:
                skipped += 1
        self._shards.flush()
        journal.flush()
        self._summary = BatchSummary(total, fitted, skipped, failed, report)
        return self._summary
