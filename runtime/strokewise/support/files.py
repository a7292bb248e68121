"""Reads files within a limit, and writes them so that a failure leaves what was there."""

import contextlib
import math
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from strokewise.support.errors import OutputError, reason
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


def write_atomically(files: Mapping[FilePath, bytes]) -> None:
    """Writes every file beside its place before it moves any of them into place."""
    staged: dict[FilePath, tuple[Path, Path]] = {}
    try:
        for path, data in files.items():
            if os.path.exists(path) and not os.path.isfile(path):
                Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
                continue
            target = Path(os.path.realpath(path))
            # Not tempfile, whose files ignore the umask.
            temporary = target.with_name(f".strokewise-{os.urandom(8).hex()}.tmp")
            with temporary.open("xb") as file:
                staged[path] = temporary, target
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, temporary)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path in staged:
            os.replace(*staged[path])
    except (OSError, ValueError) as error:
        raise OutputError(f"cannot write {os.fspath(path)!r}: {reason(error)}") from error
    finally:
        for temporary, _ in staged.values():
            temporary.unlink(missing_ok=True)
