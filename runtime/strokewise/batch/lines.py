"""Drawings as JSON Lines, in shards that hold the inputs in order."""

import contextlib
import filecmp
import glob
import hashlib
import json
import os
from collections import defaultdict
from typing import IO

from strokewise.batch.job import Job
from strokewise.batch.outputs import Receipt, receipt, write_output
from strokewise.batch.records import Index
from strokewise.drawing import Drawing

SHARD_LINES = 1000
ORPHANS = "earlier-drawings"


def to_line(name: str, drawing: Drawing) -> bytes:
    """`strokewise.load` reads it as it is."""
    text = drawing.to_json().replace("\n  ", "").replace("\n", "")
    return f'{{"input": {json.dumps(name)}, {text[1:]}\n'.encode()


def _start(line: bytes) -> bytes:
    """The part that names its input."""
    return line[: line.find(b', "format": ')]


class Shards:
    """Every run writes them anew, from new lines and from those that earlier runs left."""

    def __init__(self, job: Job, run: int, index: Index) -> None:
        self._job, self._run, self._index = job, run, index
        self._file: IO[bytes] | None = None
        self._lines = 0
        # For a shard's name, its unfinished and replaced copies.
        self._copies = defaultdict[str, list[str]](list)
        for entry in os.scandir(job.state):
            self._copies[entry.name.partition(".")[2]].append(entry.path)

    def earlier_line(self, name: str, expected: Receipt) -> bytes | None:
        size, _, offset = expected
        for path in (
            os.path.join(self._job.output, os.path.basename(name)),
            *self._copies.get(name, ()),
        ):
            with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
                if offset + size <= os.fstat(file.fileno()).st_size:
                    file.seek(offset)
                    if receipt(line := file.read(size)) == expected[:2]:
                        return line
        return None

    def add(self, line: bytes) -> dict[str, Receipt]:
        name = self._name(self._lines // SHARD_LINES)
        if self._file is None:
            self._file = open(self._staged(name), "wb")  # noqa: SIM115
        offset = self._file.tell()
        self._file.write(line)
        self._index.add_line(_start(line))
        self._lines += 1
        if self._lines % SHARD_LINES == 0:
            self._publish()
        return {name: [*receipt(line), offset]}

    def flush(self) -> None:
        if self._file:
            self._file.flush()

    def finish(self) -> None:
        if self._file:
            self._publish()
        # A longer run may have left more.
        first_stale = self._name(-(-self._lines // SHARD_LINES))
        for name in glob.glob(
            f"drawings{self._job.tag}-{'[0-9]' * 5}.jsonl", root_dir=self._job.output
        ):
            if name >= first_stale:
                self._set_aside(name)
        for path in glob.glob("old*", root_dir=self._job.state):
            self._keep_orphans(os.path.join(self._job.state, path))

    def _keep_orphans(self, path: str) -> None:
        """Drawings whose inputs this run did not have, or could not read, are not thrown away."""
        with open(path, "rb") as file:
            orphans = b"".join(line for line in file if not self._index.has_line(_start(line)))
        if orphans:
            name = f"{hashlib.blake2b(orphans, digest_size=8).hexdigest()}.jsonl"
            write_output(os.path.join(self._job.output, ORPHANS, name), orphans, self._job.state)

    def _set_aside(self, name: str) -> None:
        os.replace(os.path.join(self._job.output, name), self._staged(name, "old"))
        self._copies[name].append(self._staged(name, "old"))

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # It is closed like this only after a failure.
                self._file.close()

    def _name(self, number: int) -> str:
        return f"drawings{self._job.tag}-{number:05}.jsonl"

    def _staged(self, name: str, kind: str = "new") -> str:
        return os.path.join(self._job.state, f"{kind}{self._run}.{name}")

    def _publish(self) -> None:
        assert self._file
        self._file.close()
        self._file, name = None, self._name((self._lines - 1) // SHARD_LINES)
        staged, path = self._staged(name), os.path.join(self._job.output, name)
        if os.path.exists(path):
            if filecmp.cmp(staged, path, shallow=False):
                return os.remove(staged)
            # New inputs push old lines on into the next shard, so those are still needed.
            self._set_aside(name)
        os.replace(staged, path)
