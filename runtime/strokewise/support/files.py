"""Reads files within a limit, and writes them so that a failure leaves what was there."""

import contextlib
import math
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from strokewise.support.errors import OutputError, StrokewiseError, reason
from strokewise.support.limits import MAX_FILE_BYTES

FilePath = str | os.PathLike[str]
PIECE_BYTES = 1 << 20


def read_bytes(source: FilePath | IO[bytes], most: int = MAX_FILE_BYTES) -> bytes:
    data = read_maybe_empty(source, most)
    if not data or data.isspace():
        raise ValueError("it is empty")
    return data


def read_maybe_empty(source: FilePath | IO[bytes], most: int = MAX_FILE_BYTES) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            check_file_size(os.fstat(file.fileno()).st_size, most)
            return read_maybe_empty(file, most)
    pieces, size = [], 0
    while piece := source.read(PIECE_BYTES):  # In pieces, since a pipe may have no end.
        if isinstance(piece, str):
            raise ValueError("the file was opened as text")
        pieces.append(piece)
        check_file_size(size := size + len(piece), most)
    return b"".join(pieces)


def to_text(data: bytes) -> str:
    from charset_normalizer import from_bytes  # Late, since a fit of an image does not need it.

    # Left free, it reads short Western files as Korean, and judges signs and numbers as chaos. With
    # one character to judge by, it takes the first of these in which all the bytes are valid.
    encodings = ["utf_8", "utf_16", "cp1252"]
    found = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings
    ).best()
    if found is None or "\0" in str(found):
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252")
    return str(found)


def check_file_size(size: int, most: int) -> None:
    if size > most:
        raise ValueError(f"it is larger than {most:,} bytes")


@contextlib.contextmanager
def writing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file beside its place, which is moved there once the block has ended well."""
    with _beside(path) as file:
        yield file
        _sync(file)


@contextlib.contextmanager
def _beside(path: FilePath) -> Iterator[IO[bytes]]:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:  # A pipe or a device must not be replaced.
                yield file
            return
        target = Path(os.path.realpath(path))
        # Not tempfile, whose files ignore the umask.
        temporary = target.with_name(f".strokewise-{os.urandom(8).hex()}.tmp")
        with contextlib.ExitStack() as stack:
            with temporary.open("xb") as file:
                stack.callback(temporary.unlink, missing_ok=True)
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, temporary)
                yield file
            os.replace(temporary, target)
    except StrokewiseError:
        raise
    except (OSError, ValueError) as error:
        raise OutputError(f"cannot write {os.fspath(path)!r}: {reason(error)}") from error


def _sync(file: IO[bytes]) -> None:
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        os.fsync(file.fileno())


def write_atomically(files: Mapping[FilePath, bytes]) -> None:
    """Writes every file beside its place before it moves any of them into place."""
    with contextlib.ExitStack() as stack:
        for path, data in files.items():
            (file := stack.enter_context(_beside(path))).write(data)
            _sync(file)
