"""Reads files within a limit, and writes them so that a failure leaves what was there."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from strokewise.errors import OutputError, reason
from strokewise.limits import MAX_FILE_BYTES

FilePath = str | os.PathLike[str]


def read_bytes(source: FilePath | IO[bytes]) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
            data = b"" if too_large else file.read()
    else:
        data = source.read()
        too_large = len(data) > MAX_FILE_BYTES
    if too_large:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
    if not data.strip():
        raise ValueError("it is empty")
    return data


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
