"""Writes a batch's files, and knows them again."""

import contextlib
import errno
import os
import re
import shutil
import stat
import zlib
from collections.abc import Iterator, Sequence

from strokewise.formats.raster import MARK
from strokewise.support.errors import BatchError, OutputError, reason

Receipt = list[int]
"""An output's size and CRC-32, and for a line of a shard its offset."""

_TEXT_START = re.compile(
    rb'<svg xmlns="http://www.w3.org/2000/svg" width="\d+" height="\d+" viewBox="0 0 '
    rb'|\{"format": "strokewise|data:image/svg| *#  basis |<!doctype html>.*content="strokewise"',
    re.DOTALL,
)
# With these, no other file could be written either.
_FATAL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
UNREADABLE: Receipt = [-1, 0]


def is_output(path: str) -> bool:
    """Whether it looks like one. Such a file is no input, but may still have been edited."""
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        head = file.read(2048)
        file.seek(max(os.fstat(file.fileno()).st_size - 64, 0))
        return bool(_TEXT_START.match(head)) or MARK in head + file.read()
    return False


def receipt(data: bytes) -> Receipt:
    return [len(data), zlib.crc32(data)]


def receipt_at(path: str, expected: Sequence[Receipt]) -> Receipt | None:
    """None where there is nothing to lose. A file is read only if it has an expected size."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    if stat.S_ISREG(found.st_mode) and not found.st_size:  # What a power cut leaves.
        return None
    if stat.S_ISREG(found.st_mode) and any(found.st_size == each[0] for each in expected):
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
            return receipt(file.readall())
    return UNREADABLE


def kept(name: str, was_ours: bool) -> str:
    why = "has been changed since it was written" if was_ours else "is in the way, and is not ours"
    return f"{os.path.basename(name)!r} {why}; it is kept, so move it away to get a new one"


def write_output(path: str, data: bytes, staging: str, ours: Sequence[Receipt] = ()) -> None:
    """It replaces only a file that has one of the receipts that are `ours`.

    It is not synced, which costs more than a fit. A rerun finds what a power cut has emptied.
    """
    found = receipt_at(path, [new := receipt(data), *ours])
    if found == new:
        return
    if found is not None and found not in ours:
        raise OutputError(kept(path, bool(ours)))
    temporary = os.path.join(staging, f"{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        move_into_place(temporary, path)
    except OSError as error:
        if error.errno in _FATAL:
            raise _cannot_go_on(error) from error
        cause = reason(error)
        if error.errno in (errno.EEXIST, errno.ENOTDIR):  # Such as the tar shard that it is from.
            cause = "a file has the name of its folder; use another output folder"
        raise OutputError(f"cannot write {os.path.basename(path)!r}: {cause}") from error


def move_into_place(staged: str, path: str) -> None:
    """A link at `path` is written through, and a file there keeps its mode."""
    if os.path.lexists(path):
        path = os.path.realpath(path)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, staged)
    elif not os.path.isdir(os.path.dirname(path)):
        os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        os.replace(staged, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        beside = os.path.join(os.path.dirname(path), f".strokewise-{os.urandom(8).hex()}.tmp")
        os.replace(shutil.move(staged, beside), path)


@contextlib.contextmanager
def fatal_if_unwritable(also: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (OSError, also) as error:
        raise _cannot_go_on(error) from error


def _cannot_go_on(error: Exception) -> BatchError:
    return BatchError(f"cannot write the outputs: {reason(error)}; mend that and run it again")
