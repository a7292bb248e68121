"""The report's rows. A run writes them as it goes, and the next run resumes from them."""

import json
import os
from typing import Any, NamedTuple

from strokewise.batch.outputs import Receipt
from strokewise.support.errors import BatchError

FORMAT = "strokewise.record"
VERSION = 2
OK, UNREACHED, FAILED = "ok", "unreached", "failed"
_ADDED_IN_2 = dict.fromkeys(("error_size", "settings", "source", "content"))


class Record(NamedTuple):
    input: str
    status: str
    error: float | None = None
    commands: int = 0
    time: float = 0
    cause: str | None = None
    key: str | None = None
    outputs: dict[str, Receipt] = {}  # noqa: RUF012 - It is replaced, never changed.
    error_size: tuple[int, int] | None = None
    settings: str | None = None
    source: str | None = None
    content: str | None = None

    @classmethod
    def failure(cls, name: str, cause: str, seconds: float = 0) -> "Record":
        return cls(name, FAILED, time=round(seconds, 4), cause=cause)

    def to_line(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **self._asdict()}) + "\n"


Result = tuple[Record, bytes | None]  # With the drawing's line for a shard.


def parse_record(line: bytes) -> Record | None:
    """None for a damaged row, such as the last one of a run that was killed."""
    try:
        row = json.loads(line)
        if row["format"] != FORMAT:
            return None
        if row["version"] > VERSION:
            raise BatchError("the output folder has a report from a later release")
        row = _ADDED_IN_2 | row if row["version"] == 1 else row
        record = Record(*map(row.__getitem__, Record._fields))
        os.fsencode(record.input)
        if not isinstance(record.error, int | float | None):
            return None
        for name, numbers in record.outputs.items():
            if "\0" in name or len(numbers) not in (2, 3) or not all(map(_is_count, numbers)):
                return None
        return record
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**48
