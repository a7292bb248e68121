"""Drawings, one after another in time, as a file that plays."""

from collections.abc import Iterable
from typing import IO

from strokewise.formats.movies import animated, encoded
from strokewise.formats.movies.frames import Frame, Movie
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_FRAME_PIXELS, MAX_MOVIE_PIXELS
from strokewise.support.pixels import Size

MOVIE_FORMATS = (*animated.FORMATS, *encoded.FORMATS)
LONGEST_SIDE = 16_383  # WebP's, and about H.264's.


def check_movie(file_format: str, size: Size = (1, 1)) -> None:
    """Before any work is done."""
    most = MAX_MOVIE_PIXELS if file_format in encoded.FORMATS else MAX_FRAME_PIXELS
    if size[0] * size[1] > most or max(size) > LONGEST_SIDE:
        raise OptionError(
            f"cannot animate {size[0]} by {size[1]} pixels; a frame has at most {most:,}, "
            f"and {LONGEST_SIDE:,} a side"
        )
    if file_format in encoded.FORMATS:
        encoded.pyav(f"writing .{file_format}")


def write_movie(file: IO[bytes], file_format: str, frames: Iterable[Frame], movie: Movie) -> None:
    (encoded if file_format in encoded.FORMATS else animated).write(
        file, file_format, frames, movie
    )
