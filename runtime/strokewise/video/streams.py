"""Opens a video with FFmpeg, which may then open nothing else."""

from typing import IO, Any

from strokewise.formats.movies.encoded import pyav
from strokewise.support.errors import ImageError, reason


class _Nameless:
    """So that FFmpeg goes by the content, and takes no name for an address or a pattern."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self.seekable, self._seek = (
            file.read,
            file.tell,
            file.seekable,
            file.seek,
        )

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError):  # A damaged file may point anywhere.
            return -1


def open_container(file: IO[bytes], name: str) -> Any:
    av = pyav(f"reading {name}")
    try:
        # A playlist opens its entries through protocols, and this allows none.
        only_this = {"protocol_whitelist": "none"}
        return av.open(_Nameless(file), "r", container_options=only_this)
    except av.FFmpegError as error:
        raise ImageError(
            f"cannot read {name}: it is damaged or cut short at 0:00.00, or it is no video "
            f"({reason(error)}). A playlist's entries are never opened"
        ) from error
