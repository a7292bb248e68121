"""Sorts a run's inputs and finds what earlier runs left, on disk, so that memory does not grow."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator

from strokewise.batch.archives import Member, is_archive, members
from strokewise.batch.outputs import Receipt
from strokewise.batch.records import Record, parse_record

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE inputs (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE members (path BLOB, name BLOB, offset INT, size INT, modified INT, fault BLOB);
CREATE INDEX by_archive ON members (path);
CREATE TABLE records (name BLOB, line BLOB, ours INT);
CREATE INDEX by_name ON records (name);
-- Where records say that they put lines, and where lines are now.
CREATE TABLE promised (shard TEXT, offset INT, size INT, crc INT,
                       PRIMARY KEY (shard, offset, size, crc)) WITHOUT ROWID;
CREATE TABLE found (size INT, crc INT, path BLOB, offset INT,
                    PRIMARY KEY (size, crc, path)) WITHOUT ROWID;
-- The lines of this run, by the part that names the input.
CREATE TABLE lines (start BLOB PRIMARY KEY, crc INT) WITHOUT ROWID;
"""


class Index:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # SQLite deletes it, even after a kill.
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add_inputs(self, paths: Iterable[str]) -> None:
        """An archive stands for its members."""
        for path in paths:
            key = os.fsencode(path)
            is_new = self._db.execute("INSERT OR IGNORE INTO inputs VALUES (?)", (key,)).rowcount
            if not (is_new and is_archive(path)):
                continue
            rows = [
                (
                    key,
                    os.fsencode(name),
                    offset,
                    min(size, 2**62),
                    modified,
                    fault and os.fsencode(fault),
                )
                for name, offset, size, modified, fault in members(path)
            ]
            self._db.executemany("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?)", rows)
            if not rows:
                self._db.execute("DELETE FROM inputs WHERE path = ?", (key,))

    def inputs(self) -> Iterator[tuple[str, Member | None]]:
        query = "SELECT * FROM inputs LEFT JOIN members USING (path) ORDER BY path, members.rowid"
        for path, name, offset, size, modified, fault in self._db.execute(query):
            member = None
            if name is not None:
                member = Member(
                    os.fsdecode(name), offset, size, modified, fault and os.fsdecode(fault)
                )
            yield os.fsdecode(path), member

    def add_records(self, path: str, ours: bool, is_wanted: Callable[[str], bool]) -> int:
        """Returns how many rows were whole. Those that are not `ours` are another part's."""
        whole = 0
        with open(path, "rb") as file:
            for line in file:
                whole += (record := parse_record(line)) is not None
                if not (record and record.outputs and is_wanted(record.input)):
                    continue
                row = os.fsencode(record.input), line, ours
                self._db.execute("INSERT INTO records VALUES (?, ?, ?)", row)
                for shard, (size, crc, *offset) in record.outputs.items():
                    if offset and shard.isascii():
                        promise = shard, offset[0], size, crc
                        self._db.execute("INSERT OR IGNORE INTO promised VALUES (?,?,?,?)", promise)
        return whole

    def take_records(self, name: str) -> list[tuple[Record, bool]]:
        """The latest first, each with whether it is ours. They leave the index."""
        query = "SELECT line, ours FROM records WHERE name = ? ORDER BY rowid DESC"
        rows = self._db.execute(query, key := (os.fsencode(name),)).fetchall()
        if rows:
            self._db.execute("DELETE FROM records WHERE name = ?", key)
        return [(record, ours) for line, ours in rows if (record := parse_record(line))]

    def records_left(self) -> Iterator[Record]:
        query = "SELECT line FROM records WHERE ours GROUP BY name, line ORDER BY name, MAX(rowid)"
        return filter(None, (parse_record(line) for (line,) in self._db.execute(query)))

    def was_promised(self, shard: str, offset: int, receipt: Receipt) -> bool:
        query = "SELECT 1 FROM promised WHERE shard = ? AND offset = ? AND size = ? AND crc = ?"
        return bool(self._db.execute(query, (shard, offset, *receipt)).fetchone())

    def add_place(self, receipt: Receipt, path: str, offset: int) -> None:
        row = *receipt, os.fsencode(path), offset
        self._db.execute("INSERT OR IGNORE INTO found VALUES (?, ?, ?, ?)", row)

    def places(self, receipt: Receipt) -> list[tuple[str, int]]:
        query = "SELECT path, offset FROM found WHERE size = ? AND crc = ?"
        return [(os.fsdecode(path), at) for path, at in self._db.execute(query, receipt[:2])]

    def add_line(self, start: bytes, crc: int) -> None:
        self._db.execute("INSERT OR IGNORE INTO lines VALUES (?, ?)", (start, crc))

    def line_crc(self, start: bytes) -> int | None:
        found = self._db.execute("SELECT crc FROM lines WHERE start = ?", (start,)).fetchone()
        return int(found[0]) if found else None
