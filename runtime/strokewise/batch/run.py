"""One run of a batch: finds what is left to do, hands it out, and writes the report in order."""

import contextlib
import os
import shutil
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import filelock

from strokewise.batch import inputs
from strokewise.batch.archives import Member
from strokewise.batch.index import Index
from strokewise.batch.job import Item, Job
from strokewise.batch.ledger import Ledger, Row
from strokewise.batch.outputs import fatal_if_unwritable
from strokewise.batch.records import FAILED, UNREACHED
from strokewise.batch.runners import Cluster, Local, Pending
from strokewise.batch.summary import BatchSummary
from strokewise.support.errors import BatchError
from strokewise.support.files import FilePath
from strokewise.support.log import logger
from strokewise.support.monitor import Monitor, ProgressCallback
from strokewise.support.threads import available_cores, checked_threads

# A chunk is long enough to hide the cost of handing it out, and short enough to repeat.
CHUNK_COMMANDS, GPU_CHUNK_COMMANDS, CHUNK_BYTES, CHUNK_ROWS = 3200, 51_200, 16 << 20, 512
# For each worker. The others go on for this long while one has a slow file.
CHUNKS_AHEAD = 8

Chunk = list[Row]  # Files to fit, among rows that are already known.
Input = tuple[str, str, Member | None]  # A name, a path, and where it is if that is an archive.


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
            total = sum(1 for _ in _share(index, root, job))
        runner = Local(job, threads, total) if scheduler is None else Cluster(job, scheduler)
        stack.callback(runner.close)
        with fatal_if_unwritable(sqlite3.Error):
            lock = stack.enter_context(_locked(job))
            with contextlib.closing(Ledger(job, index)) as ledger:
                summary = _Run(job, ledger, total, runner).finish(_share(index, root, job), report)
            lock.release()
            shutil.rmtree(job.state)
    if summary.unreached:
        logger.warning(f"{summary.unreached:,} of the drawings did not reach the target error")
    return summary


def _find_inputs(index: Index, sources: Iterable[FilePath], output: str) -> str:
    """Returns the deepest folder that holds all the sources."""
    root = missing = None
    for source in map(os.fsdecode, sources):
        folder, paths = inputs.expand(source, output)
        if folder:
            root = os.path.commonpath([root or folder, folder])
        else:
            missing = source
        index.add_inputs(paths)
    if root is None or next(index.inputs(), None) is None:
        raise BatchError("no images were found" + f": nothing matches {missing!r}" * bool(missing))
    return os.path.join(root, "")


def _share(index: Index, root: str, job: Job) -> Iterator[Input]:
    """The names and paths of this job's part of the inputs."""
    for path, member in index.inputs():
        inside = path[len(root) :] if path.startswith(root) else os.path.relpath(path, root)
        name = inside.replace(os.sep, "/")
        if member and member.name:
            name += f"/{member.name}"
        if job.has(name):
            yield name, path, member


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
    def __init__(self, job: Job, ledger: Ledger, total: int, runner: Local | Cluster) -> None:
        self._job, self._ledger, self._runner = job, ledger, runner
        self._summary = BatchSummary(total, 0, 0, 0, ledger.report)

    def finish(
        self, files: Iterable[Input], report: Callable[[BatchSummary], None]
    ) -> BatchSummary:
        waiting = deque[tuple[Chunk, Pending | None]]()
        report(self._summary)
        for chunk in self._chunks(files):
            items = [row.work for row in chunk if isinstance(row.work, Item)]
            waiting.append((chunk, self._runner.submit(items) if items else None))
            while waiting and (
                not waiting[0][1] or len(waiting) >= CHUNKS_AHEAD * self._runner.workers()
            ):
                report(self._record(*waiting.popleft()))
        while waiting:
            report(self._record(*waiting.popleft()))
        self._ledger.finish()
        return self._summary

    def _chunks(self, files: Iterable[Input]) -> Iterator[Chunk]:
        job, chunk = self._job, Chunk()
        commands = CHUNK_COMMANDS if job.devices[0] == "cpu" else GPU_CHUNK_COMMANDS
        most, todo, held = commands // max(job.commands, 50), 0, 0
        for seen, file in enumerate(files):
            chunk.append(row := self._ledger.look_up(*file))
            todo += isinstance(row.work, Item)
            held += row.work.size if isinstance(row.work, Item) else len(row.work[1] or b"")
            # Chunks shrink towards the end, so that all the workers finish together.
            fair = (self._summary.total - seen) // (2 * self._runner.workers())
            if todo >= max(min(most, fair), 1) or held > CHUNK_BYTES or len(chunk) == CHUNK_ROWS:
                yield chunk
                chunk, todo, held = [], 0, 0
        yield chunk

    def _record(self, chunk: Chunk, pending: Pending | None) -> BatchSummary:
        fresh = iter(pending() if pending else ())
        total, fitted, skipped, failed, report, unreached = self._summary
        for row in chunk:
            result = next(fresh) if isinstance(row.work, Item) else row.work
            record = self._ledger.record(row, result)
            unreached += record.status == UNREACHED
            if record.status == FAILED:
                failed += 1
            elif isinstance(row.work, Item):
                fitted += 1
            else:
                skipped += 1
        self._ledger.save()
        self._summary = BatchSummary(total, fitted, skipped, failed, report, unreached)
        return self._summary
