"""GIF and WebP. Pillow would hold every picture, so each is drawn only when it is written."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
from PIL import Image, ImageChops

from strokewise.backends.render import picture_of_size
from strokewise.commands.display_list import DisplayList
from strokewise.formats.movies.frames import Frame, Movie
from strokewise.formats.raster import MARK, on_white
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_ANIMATION_FRAMES
from strokewise.support.pixels import Size, within

FORMATS = ("gif", "webp")
# In milliseconds. Browsers show a shorter frame for a tenth of a second.
TICKS, SHORTEST, LONGEST = {"gif": 10, "webp": 1}, 20, 655_350
PALETTE_SAMPLES, SAMPLE_PIXELS = 8, 40_000

Timed = tuple[DisplayList, int]  # With its milliseconds.


def check_length(frames: int) -> None:
    if frames > MAX_ANIMATION_FRAMES:
        raise OptionError(f"a GIF or a WebP has at most {MAX_ANIMATION_FRAMES:,} frames; use MP4")


def write(file: IO[bytes], file_format: str, frames: Iterable[Frame], movie: Movie) -> None:
    timed = list(itertools.islice(_timed(frames, TICKS[file_format]), MAX_ANIMATION_FRAMES + 1))
    check_length(len(timed))
    (_write_gif if file_format == "gif" else _write_webp)(file, timed, movie)


def _timed(frames: Iterable[Frame], tick: int) -> Iterator[Timed]:
    """Times are rounded, and not lengths, so none is lost. Too short a frame is left out."""
    shown, left_out = None, None
    for frame in frames:
        start, end = (tick * round(1000 * time / tick) for time in frame[1:])
        shown = start if shown is None else shown
        left_out = frame.drawing if end - shown < SHORTEST else None
        while end - shown >= SHORTEST:
            yield frame.drawing, (length := min(end - shown, LONGEST))
            shown += length
    if left_out is not None:
        yield left_out, SHORTEST


def _write_gif(file: IO[bytes], timed: Sequence[Timed], movie: Movie) -> None:
    from PIL import GifImagePlugin  # Late, like all of Pillow's plug-ins.

    # A GIF counts the plays after the first.
    info = {"comment": MARK} | ({} if movie.plays == 1 else {"loop": max(movie.plays - 1, 0)})
    file.writelines(GifImagePlugin.getheader(Image.new("P", movie.size), info=info)[0])
    for shot in _shots(timed):
        palette, before = _palette([drawing for drawing, _ in shot], movie.size), None
        for drawing, length in shot:
            picture = on_white(picture_of_size(drawing, movie.size))
            box = (0, 0, *movie.size)
            if before is not None:
                box = ImageChops.difference(picture, before).getbbox() or (0, 0, 1, 1)
            part = picture.crop(box).quantize(palette=palette, dither=Image.Dither.NONE)
            settings = {"duration": length, "disposal": 1, "include_color_table": True}
            file.writelines(GifImagePlugin.getdata(part, box[:2], **settings))
            before = picture
    file.write(b";")


def _shots(timed: Sequence[Timed]) -> Iterator[Sequence[Timed]]:
    """Ids only grow, so a frame whose least is new shares no command with the one before."""
    first, ids = 0, [drawing.ids for drawing, _ in timed]
    for place, (before, after) in enumerate(itertools.pairwise(ids), 1):
        if (
            before is not None
            and after is not None
            and len(after)
            and after.min() > before.max(initial=-1)
        ):
            yield timed[first : (first := place)]
    yield timed[first:]


def _palette(drawings: Sequence[DisplayList], size: Size) -> Image.Image:
    """One for a whole shot, so that what is still does not flicker. The end counts for more."""
    samples = [drawings[-1]] * 2 + list(drawings[:: -1 - len(drawings) // PALETTE_SAMPLES])
    small = within(size, SAMPLE_PIXELS)
    pixels = np.vstack([np.asarray(on_white(picture_of_size(each, small))) for each in samples])
    return Image.fromarray(pixels).quantize(256)


class _Pictures(Image.Image):
    """Stands for an animated file, as one of Pillow's plug-ins would."""

    def __init__(self, drawings: Sequence[DisplayList], size: Size) -> None:
        super().__init__()
        self._drawings, self._size, self.n_frames = drawings, size, len(drawings)
        self.seek(0)

    def seek(self, frame: int) -> None:
        picture = picture_of_size(self._drawings[frame], self.size).copy()
        self.im, self._mode = picture.im, picture.mode


def _write_webp(file: IO[bytes], timed: Sequence[Timed], movie: Movie) -> None:
    drawings, lengths = zip(*timed, strict=True)
    settings = {"duration": lengths, "loop": movie.plays, "quality": 85, "method": 2, "xmp": MARK}
    _Pictures(drawings, movie.size).save(file, "WEBP", save_all=True, **settings)
