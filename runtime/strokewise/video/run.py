"""Reads, fits and writes a video at once, each on a thread of its own."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import IO, Any

from strokewise.backends.render import checked_size
from strokewise.fitting.extraction import measured
from strokewise.fitting.settings import Context
from strokewise.formats.movies import MOVIE_FORMATS, animated, check_movie, encoded, write_movie
from strokewise.formats.movies.frames import Frame
from strokewise.formats.shards import to_line
from strokewise.images.formats import may_be_animated
from strokewise.images.reading import ImageSource
from strokewise.images.target import Target
from strokewise.support.errors import ImageError, reason
from strokewise.support.threads import ahead
from strokewise.tasks.frames.shots import finished, follow, read_frames
from strokewise.tasks.frames.step import Shown
from strokewise.video.animated import read_animated
from strokewise.video.clip import Clip
from strokewise.video.decoded import read_decoded
from strokewise.video.sound import Soundtrack
from strokewise.video.streams import open_container

FORMATS = (*MOVIE_FORMATS, "jsonl")
FRAMES_AHEAD = 4  # Enough to ride out a cut, whose first frame is slow.


@contextlib.contextmanager
def opened(
    path: str, name: str, file_format: str, scale: float, most_pixels: int, threads: int
) -> Iterator[Clip]:
    """A clip whose movie is the one to write. `name` is for messages."""
    with contextlib.ExitStack() as stack:

        def file() -> IO[bytes]:
            try:
                return stack.enter_context(open(path, "rb"))
            except (OSError, ValueError) as error:
                raise ImageError(f"cannot read {name}: {reason(error)}") from error

        def container() -> Any:
            return stack.enter_context(open_container(file(), name))

        sound = None
        if may_be_animated(file().read(32)):
            clip = read_animated(file(), name, most_pixels)
        else:
            clip = read_decoded(container(), name, most_pixels, threads)
            if file_format in encoded.FORMATS:
                sound = Soundtrack(container(), name, file_format)
        size = checked_size(clip.movie.size, scale)
        if file_format in MOVIE_FORMATS:
            check_movie(file_format, size)
        if file_format in animated.FORMATS:
            animated.check_length(clip.frames or 0)
        yield clip._replace(movie=clip.movie._replace(size=size, sound=sound, threads=threads))


def draw_clip(
    clip: Clip,
    steadiness: float,
    context: Context,
    file: IO[bytes],
    file_format: str,
    on_frame: Callable[[], object],
) -> None:
    """The stages of `fit_frames`. Following cannot be shared, so its thread does nothing else."""
    times = deque[tuple[Fraction, Fraction]]()

    def images() -> Iterator[ImageSource]:
        for image, start, end in clip.stills:
            times.append((start, end))
            yield image

    def frames(followed: Iterable[tuple[Shown, Target]]) -> Iterator[Frame]:
        for shown, target in followed:
            drawing = finished(shown, target, context)
            if file_format not in MOVIE_FORMATS:
                drawing = measured(drawing, target, context.backend)
            on_frame()
            yield Frame(drawing, *times.popleft())

    with contextlib.ExitStack() as stack:

        def threaded(items: Iterator[Any]) -> Iterator[Any]:
            if clip.movie.threads == 1:
                return items
            made = ahead(items, FRAMES_AHEAD, context.monitor.stop)
            return stack.enter_context(contextlib.closing(made))

        targets = threaded(read_frames(images(), context))
        drawn = frames(threaded(follow(targets, steadiness, context)))
        if file_format in MOVIE_FORMATS:
            return write_movie(file, file_format, drawn, clip.movie)
        for drawing, start, end in drawn:
            seconds = {"time": start, "duration": end - start}
            file.write(to_line(drawing, **{key: round(float(t), 6) for key, t in seconds.items()}))
