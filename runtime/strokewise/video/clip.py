"""What the readers of videos give."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from strokewise.formats.movies.frames import Movie
from strokewise.images.reading import ImageSource
from strokewise.support.errors import ImageError


class Still(NamedTuple):
    image: ImageSource  # Upright, and of the movie's size.
    start: Fraction  # In seconds.
    end: Fraction


class Clip(NamedTuple):
    movie: Movie
    stills: Iterator[Still]
    frames: int | None  # About how many, if the file says.


def clock(seconds: Fraction | float) -> str:
    minutes, hundredths = divmod(round(100 * max(seconds, 0)), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"


def damaged(name: str, seconds: Fraction | float, cause: str) -> ImageError:
    return ImageError(f"{name} is damaged at {clock(seconds)}: {cause}")
