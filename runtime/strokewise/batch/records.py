"""The report's rows. A run writes them as it goes, and the next run resumes from them."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from strokewise.batch.outputs import Receipt
from strokewise.errors import BatchError

FORMAT = "strokewise.record"
VERSION = 1


class Record(NamedTuple):
    input: str
    status: str
    error: float | None = None
    commands: int = 0
    time: float = 0
    cause: str | None = None
    key: str | None = None
    outputs: dict[str, Receipt] = {}  # noqa: RUF012 - It is replaced, never changed.

    @classmethod
    def failure(cls, name: str, cause: str, seconds: float = 0) -> "Record":
        return cls(name, "failed", time=round(seconds, 4), cause=cause)

    def to_line(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **self._asdict()}) + "\n"


def parse_record(line: bytes) -> Record | None:
    """None for a damaged row, such as the last one of a run that was killed."""
    try:
        row = json.loads(line)
        if row["format"] != FORMAT:
            return None
        if row["version"] > VERSION:
            raise BatchError("the output folder has a report from a later release")
        record = Record(*map(row.__getitem__, Record._fields))
        os.fsencode(record.input)
        for name, numbers in record.outputs.items():
            if "\0" in name or len(numbers) not in (2, 3) or not all(map(_is_count, numbers)):
                return None
        return record
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**48


class Index:
    """Sorts the inputs and finds their earlier records, on disk, so memory does not grow."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # SQLite deletes it, even after a kill.
        self._db.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE inputs (path BLOB PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE lines (start BLOB PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE records (name BLOB PRIMARY KEY, line BLOB, recorded INTEGER);"
        )

    def close(self) -> None:
        self._db.close()

    def add_inputs(self, paths: Iterable[str]) -> None:
        rows = ((os.fsencode(path),) for path in paths)
        self._db.executemany("INSERT OR IGNORE INTO inputs VALUES (?)", rows)

    def inputs(self) -> Iterator[str]:
        return (
            os.fsdecode(path)
            for (path,) in self._db.execute("SELECT path FROM inputs ORDER BY path")
        )

    def add_records(self, path: str) -> int:
        """Rows of later files replace those of earlier ones. Returns how many were whole."""
        with open(path, "rb") as file:
            recorded = os.fstat(file.fileno()).st_mtime_ns
            parsed = ((parse_record(line), line) for line in file)
            rows = ((os.fsencode(r.input), line, recorded) for r, line in parsed if r)
            return self._db.executemany(
                "INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows
            ).rowcount

    def add_line(self, start: bytes) -> None:
        self._db.execute("INSERT OR IGNORE INTO lines VALUES (?)", (start,))

    def has_line(self, start: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM lines WHERE start = ?", (start,)).fetchone())

    def record(self, name: str) -> tuple[Record | None, int]:
        """With the time at which its file was last written."""
        query = "SELECT line, recorded FROM records WHERE name = ?"
        found = self._db.execute(query, (os.fsencode(name),)).fetchone()
        return (parse_record(found[0]), found[1]) if found else (None, 0)
