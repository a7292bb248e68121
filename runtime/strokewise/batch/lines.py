"""Drawings as JSON Lines, in shards that hold the inputs in order."""

import contextlib
import filecmp
import glob
import hashlib
import itertools
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from typing import IO

from strokewise.batch.index import Index
from strokewise.batch.job import Job
from strokewise.batch.outputs import Receipt, move_into_place, receipt, write_output
from strokewise.commands.display_list import DisplayList
from strokewise.formats.json_format import to_json
from strokewise.support.errors import BatchError

SHARD_LINES = 1000  # Few files, each of which is quick to write again.
ORPHANS = "earlier-drawings"
LEFTOVERS = "*.drawings*"  # In the folder of unfinished work.
_NAME = re.compile(r"drawings((?:-\d+-of-(\d+))?)-\d{5,}\.jsonl")


def to_line(name: str, drawing: DisplayList) -> bytes:
    """`strokewise.load` reads it as it is."""
    text = to_json(drawing).replace("\n  ", "").replace("\n", "")
    return f'{{"input": {json.dumps(name)}, {text[1:]}\n'.encode()


def _start(line: bytes) -> bytes:
    """The part that names its input."""
    return line[: line.find(b', "format": ')]


def _lines(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from file


def _revision(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_size, found.st_mtime_ns


class Shards:
    """Every run writes them anew, from new lines and from those that earlier runs left."""

    def __init__(self, job: Job, run: int, index: Index) -> None:
        self._job, self._run, self._index = job, run, index
        self._file: IO[bytes] | None = None
        self._name, self._count = "", 0  # Of the shard that is being written.
        self._whole: list[str] = []
        self._copies: dict[str, str] = {}  # What was at a shard's path before this run replaced it.
        self._orphans = self._glob(job.output, f"{ORPHANS}/*.jsonl")
        self._stale: dict[str, tuple[int, int]] = {}  # Ours, each with how it was found.
        self.changed: set[str] = set()
        """Shards that are not as we wrote them. They stay, and their numbers are passed over."""
        for path in self._glob(job.output, "drawings*.jsonl"):
            name, part = os.path.basename(path), _NAME.fullmatch(os.path.basename(path))
            if part and part[1] == job.tag:
                found = _revision(path) if os.path.isfile(path) else None
                if found and self._note_lines(path):
                    self._stale[name] = found
                else:
                    self.changed.add(name)
            elif part and part[2] != str(job.shard[1]):  # Another split may have had our inputs.
                with contextlib.suppress(OSError):
                    self._note_lines(path)
        for path in (*self._glob(job.state, LEFTOVERS), *self._orphans):
            self._note_lines(path)
        numbered = (f"drawings{job.tag}-{number:05}.jsonl" for number in itertools.count())
        self._names = (name for name in numbered if name not in self.changed)

    @staticmethod
    def _glob(folder: str, pattern: str) -> list[str]:
        return [os.path.join(folder, name) for name in glob.glob(pattern, root_dir=folder)]

    def _note_lines(self, path: str) -> bool:
        """Returns whether each is where a record says that it was put."""
        offset, promised = 0, True
        for line in _lines(path):
            self._index.add_place(found := receipt(line), path, offset)
            promised = promised and self._index.was_promised(os.path.basename(path), offset, found)
            offset += len(line)
        return promised

    def has_line(self, expected: Receipt) -> bool:
        return bool(self._index.places(expected))

    def earlier_line(self, expected: Receipt) -> bytes | None:
        for path, offset in self._index.places(expected):
            with contextlib.suppress(OSError), open(self._copies.get(path, path), "rb", 0) as file:
                file.seek(offset)
                if receipt(line := file.read(expected[0])) == expected[:2]:
                    return line
        return None

    def add(self, line: bytes) -> dict[str, Receipt]:
        if self._file is None:
            self._name, self._count = next(self._names), 0
            self._file = open(self._staged(self._name), "wb")  # noqa: SIM115
        size, crc, offset = *receipt(line), self._file.tell()
        self._file.write(line)
        self._index.add_line(_start(line), crc)
        self._count += 1
        if self._count == SHARD_LINES:
            self._end_shard()
        return {self._name: [size, crc, offset]}

    def flush(self) -> None:
        if self._file:
            self._file.flush()

    def publish(self) -> None:
        """Only once their records are saved, or a kill would leave shards that seem changed."""
        while self._whole:
            name = self._whole.pop()
            staged, path = self._staged(name), os.path.join(self._job.output, name)
            if os.path.exists(path) and filecmp.cmp(staged, path, shallow=False):
                os.remove(staged)
            else:
                if os.path.exists(path):
                    # New inputs push old lines on into the next shard, so those are still needed.
                    self._set_aside(name)
                move_into_place(staged, path)
            self._stale.pop(name, None)

    def finish(self) -> None:
        self._end_shard()
        self.publish()
        for name in self._stale:  # A longer run has left more.
            if os.path.exists(os.path.join(self._job.output, name)):
                os.remove(self._set_aside(name))
        for path in self._orphans[:]:
            if all(self._index.line_crc(_start(x)) == zlib.crc32(x) for x in _lines(path)):
                os.remove(path)  # All its lines are back in the shards.
                self._orphans.remove(path)
        self.keep_leftovers()
        with contextlib.suppress(OSError):
            os.rmdir(os.path.join(self._job.output, ORPHANS))

    def keep_leftovers(self) -> None:
        """Also for a run that writes no lines, after one that did and was stopped."""
        for path in sorted(self._glob(self._job.state, LEFTOVERS)):
            self._keep_orphans(path)

    def _keep_orphans(self, path: str) -> None:
        """Drawings whose inputs this run did not have, or could not read, are not thrown away."""
        folder = os.path.join(self._job.output, ORPHANS)

        def is_orphan(line: bytes) -> bool:
            if self._index.line_crc(_start(line)) is not None or not line.endswith(b"\n"):
                return False
            return not any(place in self._orphans for place, _ in self._index.places(receipt(line)))

        if orphans := b"".join(line for line in _lines(path) if is_orphan(line)):
            name = f"{hashlib.blake2b(orphans, digest_size=8).hexdigest()}.jsonl"
            write_output(os.path.join(folder, name), orphans, self._job.state)

    def _set_aside(self, name: str) -> str:
        path = os.path.join(self._job.output, name)
        if _revision(path) != self._stale.get(name):
            raise BatchError(f"{path!r} was changed during the run, and is kept; run it again")
        self._copies[path] = shutil.copyfile(path, self._staged(name, "old"))
        return path

    def _end_shard(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
            self._whole.append(self._name)

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # It is closed like this only after a failure.
                self._file.close()

    def _staged(self, name: str, kind: str = "new") -> str:
        return os.path.join(self._job.state, f"{kind}{self._run}.{name}")
