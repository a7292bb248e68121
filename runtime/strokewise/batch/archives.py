"""Images in tar shards, as img2dataset and WebDataset write them. Nothing is unpacked to disk."""

import lzma
import os
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from strokewise.images.formats import OTHER_SUFFIXES, SUFFIXES
from strokewise.support.errors import reason
from strokewise.support.files import check_file_size
from strokewise.support.limits import MAX_IMAGE_BYTES

ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = tarfile.TarError, OSError, EOFError, ValueError, zlib.error, lzma.LZMAError
_DAMAGED = "the archive is damaged or cut short"


class Member(NamedTuple):
    name: str
    """Empty for a fault of the archive itself."""
    offset: int = 0
    size: int = 0
    modified: int = 0
    """The archive's time, for which the offset holds."""
    fault: str | None = None


def is_archive(path: str) -> bool:
    return path.lower().endswith(ARCHIVE_SUFFIXES) and os.path.isfile(path)


def members(path: str) -> list[Member]:
    """Its images, in its order. Of two with one name, the later is taken, as tar does."""
    found: dict[str, Member] = {}
    try:
        for member in _listed(path, found):
            found.pop(member.name, None)
            found[member.name] = member
    except _DAMAGE as error:
        # Where no kind of tar opens it, the message lists them all after a colon.
        found[""] = Member("", fault=f"{_DAMAGED}: {reason(error).partition(': - ')[0]}")
    return [member for member in found.values() if not member.name or _is_image(member.name)]


def _listed(path: str, earlier: dict[str, Member]) -> Iterator[Member]:
    modified = os.stat(path).st_mtime_ns
    with tarfile.open(path) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
            name = _plain(entry.name)
            if entry.isdir():
                continue
            if ".." in PureWindowsPath(name).parts or "\0" in name:
                yield Member(name, fault="its name leads out of the archive")
            elif entry.isreg() and not entry.issparse():
                yield Member(name, entry.offset_data, entry.size, modified)
            elif entry.islnk() and (same := earlier.get(_plain(entry.linkname))):
                yield same._replace(name=name)
            else:
                yield Member(name, fault="it is not a regular file")
        # tarfile ends in silence at a header that it cannot read.
        assert archive.fileobj
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise ValueError("its end is missing")


def _plain(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _is_image(name: str) -> bool:
    is_attributes = posixpath.basename(name).startswith("._")  # As macOS's tar adds them.
    return name.lower().endswith(SUFFIXES + OTHER_SUFFIXES) and not is_attributes


class Archives:
    """Keeps the last one open. A compressed one can be read only from its start, and onwards."""

    def __init__(self) -> None:
        self._path = ""
        self._archive: tarfile.TarFile | None = None

    def read(self, path: str, member: Member) -> bytes:
        """Raises OSError or ValueError."""
        if member.fault:
            raise ValueError(member.fault)
        check_file_size(member.size, MAX_IMAGE_BYTES)
        if os.stat(path).st_mtime_ns != member.modified:
            raise ValueError("the archive was changed during the run")
        try:
            if not self._archive or path != self._path:
                self.close()
                self._archive, self._path = tarfile.open(path), path  # noqa: SIM115
            stream = self._archive.fileobj
            assert stream
            stream.seek(member.offset)
            data = stream.read(member.size)
        except _DAMAGE as error:
            self.close()
            raise ValueError(f"{_DAMAGED}: {reason(error)}") from error
        if not data or len(data) < member.size:
            raise ValueError("the archive ends within it" if member.size else "it is empty")
        return data

    def close(self) -> None:
        if self._archive:
            self._archive.close()
        self._archive = None
