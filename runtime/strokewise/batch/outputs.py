"""Writes a batch's files, and knows them again."""

import contextlib
import errno
import os
import zlib
from collections.abc import Iterator

from strokewise.errors import BatchError, OutputError, reason
from strokewise.export.raster import MARK
from strokewise.images.formats import is_image

Receipt = list[int]
"""An output's size and CRC-32, and for a line of a shard its offset."""

_TEXT_STARTS = (b"<svg ", b'{"format": "strokewise', b"<!doctype html>", b"data:image/svg")
# With these, no other file could be written either.
_FATAL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def is_output(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        head = file.read(2048)
        file.seek(max(os.fstat(file.fileno()).st_size - 64, 0))
        is_table = head.split(maxsplit=2)[:2] == [b"#", b"basis"]
        return head.startswith(_TEXT_STARTS) or is_table or MARK in head + file.read()
    return False


def _is_anothers(path: str) -> bool:
    """A text output that was damaged may be replaced, but no image that we did not draw."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        head = file.read(16)
        is_picture = is_image(head) or head.startswith((b"II*\0", b"MM\0*", b"BM", b"P"))
        return is_picture and not is_output(path)
    return True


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


def write_output(path: str, data: bytes, staging: str) -> Receipt:
    """It is not synced, which costs more than a fit. A rerun finds what a power cut has emptied."""
    if os.path.isfile(path) and _is_anothers(path):
        raise OutputError(f"{os.path.basename(path)!r} is in the way, and may be an input")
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
