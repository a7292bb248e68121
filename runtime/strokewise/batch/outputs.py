"""Writes a batch's files, and knows them again."""

import contextlib
import errno
import os
import re
import zlib
from collections.abc import Iterator

from strokewise.errors import BatchError, OutputError, reason
from strokewise.export.raster import MARK
from strokewise.images.formats import is_image

Receipt = list[int]
"""An output's size and CRC-32, and for a line of a shard its offset."""

_TEXT_START = re.compile(
    rb'<svg xmlns="http://www.w3.org/2000/svg" width="\d+" height="\d+" viewBox="0 0 '
    rb'|\{"format": "strokewise|data:image/svg| *#  basis |<!doctype html>.*content="strokewise"',
    re.DOTALL,
)
# With these, no other file could be written either.
_FATAL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def is_output(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        head = file.read(2048)
        file.seek(max(os.fstat(file.fileno()).st_size - 64, 0))
        return bool(_TEXT_START.match(head)) or MARK in head + file.read()
    return False


def _may_replace(path: str, data: bytes, recorded: bool) -> bool:
    """Our own output, whole or cut short, or one that a record lists and that is no image."""
    if is_output(path):
        return True
    with contextlib.suppress(OSError), open(path, "rb") as file:
        old = file.read(len(data) + 1)
        is_picture = is_image(old) or old.startswith((b"II*\0", b"MM\0*", b"BM", b"P"))
        return data.startswith(old) or (recorded and not is_picture)
    return False


def receipt(data: bytes) -> Receipt:
    return [len(data), zlib.crc32(data)]


def is_intact(path: str, expected: Receipt, recorded_ns: int) -> bool:
    """A file that is newer than its record may be from a run that was killed, so it is read."""
    try:
        stat = os.stat(path)
        if stat.st_size != expected[0] or stat.st_mtime_ns <= recorded_ns:
            return stat.st_size == expected[0]
        with open(path, "rb") as file:
            return receipt(file.read()) == expected
    except OSError:
        return False


def write_output(path: str, data: bytes, staging: str, recorded: bool = False) -> Receipt:
    """It is not synced, which costs more than a fit. A rerun finds what a power cut has emptied."""
    if os.path.isfile(path) and not _may_replace(path, data, recorded):
        raise OutputError(f"{os.path.basename(path)!r} is in the way, and is not ours to replace")
    temporary = os.path.join(staging, f"{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        try:
            os.replace(temporary, path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.replace(temporary, path)
    except OSError as error:
        if error.errno in _FATAL:
            raise _cannot_go_on(error) from error
        raise OutputError(f"cannot write {os.path.basename(path)!r}: {reason(error)}") from error
    return receipt(data)


@contextlib.contextmanager
def fatal_if_unwritable(also: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (OSError, also) as error:
        raise _cannot_go_on(error) from error


def _cannot_go_on(error: Exception) -> BatchError:
    return BatchError(f"cannot write the outputs: {reason(error)}; mend that and run it again")
