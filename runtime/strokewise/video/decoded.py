"""Reads any video that FFmpeg can, through PyAV."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from strokewise.formats.movies.encoded import pyav
from strokewise.formats.movies.frames import Movie
from strokewise.images.stored import check_size
from strokewise.support.errors import ImageError, reason
from strokewise.support.log import logger
from strokewise.video.clip import Clip, Still, clock, damaged
from strokewise.video.viewer import Viewer

# These say how long they are. One that ends this many seconds early has been cut short.
TRUE_LENGTHS, SLACK_SECONDS = ("mov", "matroska", "avi", "flv"), 0.25
UNKNOWN_FRAMES = 2**30  # What an AVI that was written to a pipe claims.
DECODING_TIMES = ("avi", "asf")  # They store no time of showing.
JUMP_SECONDS = 0.3  # Where times run back by more, two recordings were joined.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own leave WebM's alpha out.
USUAL_RATE = Fraction(25)


def exact(number: Any) -> Fraction:
    """Of one of PyAV's, which may be unknown."""
    return Fraction(number.numerator, number.denominator) if number else Fraction(0)


def origin_of(container: Any) -> Fraction:
    """The time that becomes zero, for the picture and the sound alike."""
    return Fraction(container.start_time or 0, 1_000_000)


def read_decoded(container: Any, name: str, most_pixels: int, threads: int) -> Clip:
    av = pyav(f"reading {name}")
    is_cover = av.stream.Disposition.attached_pic
    found = [s for s in container.streams.video if s.codec_context and not s.disposition & is_cover]
    if not found:
        raise ImageError(f"cannot read {name}: it has no video that can be decoded")
    stream = best if (best := container.streams.best("video")) in found else found[0]
    coder = stream.codec_context
    try:
        check_size((coder.width or 1, coder.height or 1), most_pixels)
    except ValueError as error:
        raise ImageError(f"cannot read {name}: {error}") from error
    if {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1":
        coder = av.CodecContext.create(ALPHA_DECODERS.get(coder.name, coder.name), "r")
    coder.options = {"max_pixels": str(min(2 * most_pixels, 2**31 - 1))}
    # With threads for whole frames, damage would be reported late.
    coder.thread_type, coder.thread_count = "SLICE", threads
    rate, tick = exact(stream.guessed_rate) or USUAL_RATE, exact(stream.time_base)
    timed = _timed(av, container, stream, coder, rate, name)
    if (first := next(timed, None)) is None:
        raise damaged(name, 0, "it has no frame")
    viewer = Viewer(av, first[0], exact(stream.sample_aspect_ratio) or Fraction(1), name)
    movie = Movie(viewer.size, tick, rate, is_full_range=viewer.is_full_range)
    stills = (Still(viewer.show(f), *times) for f, *times in itertools.chain([first], timed))
    frames = stream.frames or round((container.duration or 0) * rate / 10**6)
    return Clip(movie, stills, frames if 0 < frames < UNKNOWN_FRAMES else None)


def _timed(
    av: Any, container: Any, stream: Any, coder: Any, rate: Fraction, name: str
) -> Iterator[tuple[Any, Fraction, Fraction]]:
    """Each lasts until the next starts. Where times are missing or run back, it carries on."""
    tick, held, start = exact(stream.time_base), None, 0
    usual, shift = max(round(1 / rate / tick), 1), -round(origin_of(container) / tick)
    try:
        for frame in _frames(av, container, stream, coder, rate, name):
            time = frame.dts if container.format.name in DECODING_TIMES else frame.pts
            if held is None:
                start = 0 if time is None else max(time + shift, 0)
            else:
                end = start + (held.duration or usual)
                if time is not None and (start - time - shift) * tick > JUMP_SECONDS:
                    shift = end - time
                elif time is not None:
                    end = max(time + shift, start + 1)
                yield held, start * tick, (start := end) * tick
            held = frame
    except (av.FFmpegError, EOFError) as error:
        raise damaged(name, start * tick, reason(error)) from error
    if held is not None:
        yield held, start * tick, (start + (held.duration or usual)) * tick


def _frames(
    av: Any, container: Any, stream: Any, coder: Any, rate: Fraction, name: str
) -> Iterator[Any]:
    """A recording or a cut may start with frames that need earlier ones. Those are left out."""
    read, has_begun, has_failed = Fraction(0), False, False
    for packet in container.demux():
        if (time := packet.dts if packet.pts is None else packet.pts) is not None:
            read = max(read, (time + (packet.duration or 0)) * exact(packet.time_base))
        if packet.stream is not stream:
            continue
        if packet.is_corrupt and has_begun:
            raise EOFError("a frame is incomplete")
        try:
            frames = coder.decode(packet)
        except av.InvalidDataError:
            if has_begun:
                raise
            frames, has_failed = [], True
        for frame in frames:
            if frame.is_corrupt and has_begun:
                raise EOFError("a frame cannot be decoded")
            if frame.is_corrupt:
                has_failed = True
                continue
            if has_failed and not has_begun:
                first = clock((frame.time or 0) - origin_of(container))
                logger.warning(
                    f"{name} is damaged or incomplete before {first}, so it starts there"
                )
            has_begun = True
            yield frame
    kind = container.format.name
    if kind.startswith(TRUE_LENGTHS) and stream.frames < UNKNOWN_FRAMES:
        # The others' lengths may count from zero.
        read -= origin_of(container) if kind == "flv" else min(origin_of(container), Fraction(0))
        if read < (container.duration or 0) / 10**6 - SLACK_SECONDS - 1 / rate:
            raise EOFError("it ends early")
