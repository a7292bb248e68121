"""Drawings in shards that hold the inputs in order.

Each drawing is known by its line of JSON Lines. A Parquet shard or a manifest is made of those
lines, and gives them back.
"""

import contextlib
import filecmp
import functools
import glob
import hashlib
import io
import itertools
import os
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from strokewise.batch.index import Index
from strokewise.batch.job import Job
from strokewise.batch.outputs import Receipt, move_into_place, receipt, write_output
from strokewise.batch.shard_kinds import CONTAINERS, parse_shard_name, shard_name
from strokewise.formats.loading import PARQUET_START
from strokewise.formats.packed import PACKED
from strokewise.formats.shards import line_start
from strokewise.support.errors import BatchError, OptionError
from strokewise.support.log import logger

SHARD_LINES = 1000  # Few files, each of which is quick to write again.
ORPHANS = "earlier-drawings"
LEFTOVERS = "*.drawings*"  # In the folder of unfinished work.
# Stands for whatever a container has besides our lines. No record has it.
_OTHER_CONTENT = b"\0"
# The parts of another split take turns, so a shard of each is kept decoded. Past so many parts,
# fitting again is the cheaper.
MOST_DECODED_PARTS = 32


def _as_lines(path: str, kind: str, _revision: tuple[int, int]) -> bytes:
    try:
        lines, is_all = CONTAINERS[kind].to_lines(Path(path).read_bytes())
    except OptionError:
        raise
    except ValueError:
        return _OTHER_CONTENT
    return b"".join(lines) + (b"" if lines and is_all else _OTHER_CONTENT)


def _subject(line: bytes) -> bytes:
    """The part that names its input and its format: a drawing never replaces a packed entry."""
    return line[: line.find(b'", ', len(line_start(line)))]


def _revision(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_size, found.st_mtime_ns


@dataclass
class _Unfinished:
    name: str
    file: IO[bytes]
    count: int = 0


class Shards:
    """Every run writes them anew, from new lines and from those that earlier runs left."""

    def __init__(self, job: Job, run: int, index: Index) -> None:
        self._job, self._run, self._index = job, run, index
        self._unfinished: dict[str, _Unfinished] = {}  # By format.
        self._whole: list[tuple[str, str]] = []  # Names and formats.
        self._copies: dict[str, str] = {}  # What was at a shard's path before this run replaced it.
        self._orphans = self._glob(job.output, f"{ORPHANS}/*.jsonl")
        self._stale: dict[str, tuple[int, int]] = {}  # Ours, each with how it was found.
        self.changed: set[str] = set()
        """Shards that are not as we wrote them. They stay, and their numbers are passed over."""
        matches = map(parse_shard_name, os.listdir(job.output))
        shards = [part for part in matches if part and part.kind in job.formats]
        others = len({part.tag for part in shards if part.parts != str(job.shard[1])})
        self._as_lines = functools.lru_cache(2 + min(others, MOST_DECODED_PARTS))(_as_lines)
        for part in shards:
            path = os.path.join(job.output, name := part.name)
            if part.tag == job.tag:
                found = _revision(path) if os.path.isfile(path) else None
                if found and self._note_lines(path):
                    self._stale[name] = found
                else:
                    self.changed.add(name)
            elif part.parts != str(job.shard[1]):  # Another split may have had our inputs.
                with contextlib.suppress(OSError):
                    if part.kind not in CONTAINERS or others <= MOST_DECODED_PARTS:
                        self._note_lines(path)
        for path in (*self._glob(job.state, LEFTOVERS), *self._orphans):
            self._note_lines(path)
        self._names = {kind: self._free_names(kind) for kind in job.shard_formats}

    def _free_names(self, kind: str) -> Iterator[str]:
        numbered = (shard_name(kind, self._job.tag, number) for number in itertools.count())
        return (name for name in numbered if name not in self.changed)

    @staticmethod
    def _glob(folder: str, pattern: str) -> list[str]:
        return [os.path.join(folder, name) for name in glob.glob(pattern, root_dir=folder)]

    def _opened(self, path: str) -> IO[bytes]:
        """As JSON Lines."""
        file = open(path, "rb")  # noqa: SIM115
        is_parquet = file.peek(len(PARQUET_START)).startswith(PARQUET_START)
        is_manifest = path.endswith(".json") and bool(file.peek(1))
        if not (is_parquet or is_manifest):
            return file
        file.close()
        kind = "parquet" if is_parquet else PACKED
        return io.BytesIO(self._as_lines(path, kind, _revision(path)))

    def _lines(self, path: str) -> Iterator[bytes]:
        with self._opened(path) as file:
            yield from file

    def _note_lines(self, path: str) -> bool:
        """Returns whether each is where a record says that it was put."""
        offset, promised = 0, True
        for line in self._lines(path):
            self._index.add_place(found := receipt(line), path, offset)
            promised = promised and self._index.was_promised(os.path.basename(path), offset, found)
            offset += len(line)
        return promised

    def has_line(self, expected: Receipt) -> bool:
        return bool(self._index.places(expected))

    def earlier_line(self, expected: Receipt) -> bytes | None:
        for path, offset in self._index.places(expected):
            with contextlib.suppress(OSError), self._opened(self._copies.get(path, path)) as file:
                file.seek(offset)
                if receipt(line := file.read(expected[0])) == expected[:2]:
                    return line
        return None

    def add(self, line: bytes, kind: str) -> dict[str, Receipt]:
        if kind not in self._unfinished:
            name = next(self._names[kind])
            if kind == PACKED and name != (usual := shard_name(kind, self._job.tag, 0)):
                logger.warning(f"{usual} is not as we wrote it, so it is kept; writing {name}")
            self._unfinished[kind] = _Unfinished(name, open(self._staged(name), "wb"))  # noqa: SIM115
        shard = self._unfinished[kind]
        size, crc, offset = *receipt(line), shard.file.tell()
        shard.file.write(line)
        self._index.add_line(_subject(line), crc)
        shard.count += 1
        if shard.count == SHARD_LINES and kind != PACKED:
            self._end_shard(kind)
        return {shard.name: [size, crc, offset]}

    def flush(self) -> None:
        for shard in self._unfinished.values():
            shard.file.flush()

    def publish(self) -> None:
        """Only once their records are saved, or a kill would leave shards that seem changed."""
        while self._whole:
            name, kind = self._whole.pop()
            lines = staged = self._staged(name)
            path = os.path.join(self._job.output, name)
            if kind in CONTAINERS:
                staged = os.path.join(self._job.state, "container.tmp")
                Path(staged).write_bytes(CONTAINERS[kind].from_lines(self._lines(lines)))
            if os.path.exists(path) and filecmp.cmp(staged, path, shallow=False):
                os.remove(staged)
            else:
                if os.path.exists(path):
                    # New inputs push old lines on into the next shard, so those are still needed.
                    self._set_aside(name)
                move_into_place(staged, path)
            Path(lines).unlink(missing_ok=True)
            self._stale.pop(name, None)

    def finish(self) -> None:
        for kind in list(self._unfinished):
            self._end_shard(kind)
        self.publish()
        for name in self._stale:  # A longer run has left more.
            if os.path.exists(os.path.join(self._job.output, name)):
                os.remove(self._set_aside(name))
        for path in self._orphans[:]:
            if all(self._index.line_crc(_subject(x)) == zlib.crc32(x) for x in self._lines(path)):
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
            if self._index.line_crc(_subject(line)) is not None or not line.endswith(b"\n"):
                return False
            return not any(place in self._orphans for place, _ in self._index.places(receipt(line)))

        if orphans := b"".join(line for line in self._lines(path) if is_orphan(line)):
            name = f"{hashlib.blake2b(orphans, digest_size=8).hexdigest()}.jsonl"
            write_output(os.path.join(folder, name), orphans, self._job.state)

    def _set_aside(self, name: str) -> str:
        path = os.path.join(self._job.output, name)
        if _revision(path) != self._stale.get(name):
            raise BatchError(f"{path!r} was changed during the run, and is kept; run it again")
        self._copies[path] = shutil.copyfile(path, self._staged(name, "old"))
        return path

    def _end_shard(self, kind: str) -> None:
        self._unfinished[kind].file.close()
        self._whole.append((self._unfinished.pop(kind).name, kind))

    def close(self) -> None:
        for shard in self._unfinished.values():
            with contextlib.suppress(OSError):  # It is closed like this only after a failure.
                shard.file.close()

    def _staged(self, name: str, kind: str = "new") -> str:
        """A new one is lines, whatever it will become."""
        suffix = ".jsonl" if kind == "new" else ""
        return os.path.join(self._job.state, f"{kind}{self._run}.drawings.{name}{suffix}")
