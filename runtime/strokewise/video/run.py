"""Reads, fits and writes a video at once, each on a thread of its own."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from strokewise.backends.render import checked_size
from strokewise.commands.display_list import DisplayList
from strokewise.formats.movies import MOVIE_FORMATS, animated, check_movie, encoded, write_movie
from strokewise.formats.movies.frames import Frame
from strokewise.formats.shards import to_line
from strokewise.images.formats import may_be_animated
from strokewise.images.reading import ImageSource
from strokewise.support.errors import ImageError, reason
from strokewise.support.threads import ahead
from strokewise.video.animated import read_animated
from strokewise.video.clip import Clip, Still
from strokewise.video.decoded import read_decoded
from strokewise.video.sound import Soundtrack
from strokewise.video.streams import open_container

FORMATS = (*MOVIE_FORMATS, "jsonl")
FRAMES_AHEAD = 4  # Enough to ride out a cut, whose first frame is slow.

Fit = Callable[[Iterable[ImageSource]], Iterator[DisplayList]]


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
    clip: Clip, fit: Fit, file: IO[bytes], file_format: str, on_frame: Callable[[], object]
) -> None:
    waiting = deque[Still]()

    def images(stills: Iterable[Still]) -> Iterator[ImageSource]:
        for still in stills:
            waiting.append(still)
            yield still.image

    def frames(stills: Iterable[Still]) -> Iterator[Frame]:
        for drawing in fit(images(stills)):
            on_frame()
            yield Frame(drawing, *waiting.popleft()[1:])

    with contextlib.ExitStack() as stack:

        def threaded(items: Iterator[Any]) -> Iterator[Any]:
            if clip.movie.threads == 1:
                return items
            return stack.enter_context(contextlib.closing(ahead(items, FRAMES_AHEAD)))

        drawn = threaded(frames(threaded(clip.stills)))
        if file_format in MOVIE_FORMATS:
            return write_movie(file, file_format, drawn, clip.movie)
        for drawing, start, end in drawn:
            times = {"time": start, "duration": end - start}
            file.write(to_line(drawing, **{key: round(float(t), 6) for key, t in times.items()}))
