"""Reads an animated GIF, WebP or PNG, with Pillow."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import IO

from PIL import Image

from strokewise.formats.movies.frames import Movie
from strokewise.images.formats import ANIMATED_FORMATS
from strokewise.images.reading import reading
from strokewise.images.stored import Stored, check_size
from strokewise.support.errors import ImageError, reason
from strokewise.video.clip import Clip, Still, damaged

# In milliseconds. Browsers show a frame that is no longer than the first for the second.
TOO_SHORT, USUAL = 10, 100
MOST_PLAYS = 65_535  # GIF and WebP can count no more, and more are as good as endless.


def read_animated(file: IO[bytes], name: str, most_pixels: int) -> Clip:
    with reading(None):
        try:
            image = Image.open(file, formats=ANIMATED_FORMATS)
            check_size(image.size, most_pixels)
        except (OSError, ValueError) as error:
            raise ImageError(f"cannot read {name}: {reason(error)}") from error
    # A GIF counts the plays after the first, and has no count if there are none.
    plays = int(image.info.get("loop", 1))
    plays += image.format == "GIF" and image.info.get("loop", 0) > 0
    first = next(stills := _stills(image, name, most_pixels))
    assert isinstance(first.image, Image.Image)
    movie = Movie(first.image.size, rate=1 / first.end, plays=plays if plays <= MOST_PLAYS else 0)
    # A GIF's are counted only by reading it all.
    frames = None if image.format == "GIF" else getattr(image, "n_frames", 1)
    return Clip(movie, itertools.chain([first], stills), frames)


def _stills(image: Image.Image, name: str, most_pixels: int) -> Iterator[Still]:
    time, first = Fraction(0), int(image.info.get("default_image", False))
    for number in itertools.count(first):
        with reading(None):
            try:
                image.seek(number)
                check_size(image.size, most_pixels)
                picture = Stored.loaded(image).upright(copy=True)
            except Exception as error:  # Decoders raise many types for a damaged file.
                is_over = image.format == "GIF" or number >= getattr(image, "n_frames", 1)
                if isinstance(error, EOFError) and is_over and number > first:
                    return
                raise damaged(name, time, reason(error)) from error
        length = image.info.get("duration") or 0
        end = time + Fraction(length if length > TOO_SHORT else USUAL) / 1000
        yield Still(picture, time, time := end)
