"""Reads any video that FFmpeg can, through PyAV, as a player would show it."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from PIL import Image

from strokewise.formats.movies.encoded import FULL, pyav
from strokewise.formats.movies.frames import Movie
from strokewise.images import hdr
from strokewise.images.color import from_samples
from strokewise.images.profiles import Codes
from strokewise.images.stored import check_size
from strokewise.support.errors import ImageError, reason
from strokewise.support.pixels import Pixels, Size, within
from strokewise.video.clip import Clip, Still, damaged

UNSPECIFIED, HD_ROWS = 2, 720  # Players take untagged video of that height for BT.709.
WIDE_PRIMARIES = (9, 11, 12)  # Players show the others as they are.
CONVERTED_PIXELS = 250_000  # Wide colour and HDR are slow to convert, and a fit needs no more.
# These say how long they are. One that ends this many seconds early has been cut short.
TRUE_LENGTHS, SLACK_SECONDS = ("mov", "matroska", "avi", "flv"), 0.25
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
    # Left alone, decoders paint over damage. With threads for whole frames, they report it late.
    coder.options = {"err_detect": "explode", "max_pixels": str(min(2 * most_pixels, 2**31 - 1))}
    coder.thread_type, coder.thread_count = "SLICE", threads
    rate, tick = exact(stream.guessed_rate) or USUAL_RATE, exact(stream.time_base)
    timed = _timed(_frames(av, container, stream, name), tick, rate, origin_of(container))
    if (first := next(timed, None)) is None:
        raise damaged(name, 0, "it has no frame")
    viewer = _Viewer(av, first[0], exact(stream.sample_aspect_ratio) or Fraction(1))
    movie = Movie(viewer.size, tick, rate, is_full_range=viewer.is_full_range)
    stills = (Still(viewer.show(f), *times) for f, *times in itertools.chain([first], timed))
    return Clip(
        movie, stills, stream.frames or round((container.duration or 0) * rate / 10**6) or None
    )


def _frames(av: Any, container: Any, stream: Any, name: str) -> Iterator[Any]:
    origin, reached, read, has_begun = float(origin_of(container)), 0.0, 0.0, False
    try:
        for packet in container.demux():
            if packet.pts is not None or packet.dts is not None:
                end = (packet.dts if packet.pts is None else packet.pts) + (packet.duration or 0)
                read = max(read, float(end * exact(packet.time_base)))
            # A recording may start between key frames, where nothing can be shown yet.
            has_begun = has_begun or (packet.stream is stream and packet.is_keyframe)
            if packet.stream is not stream or not has_begun:
                continue
            if packet.is_corrupt:
                raise damaged(name, reached, "a frame is incomplete")
            for frame in packet.decode():
                reached = reached if frame.time is None else frame.time - origin
                if frame.is_corrupt:
                    raise damaged(name, reached, "a frame cannot be decoded")
                yield frame
    except av.FFmpegError as error:
        raise damaged(name, reached, reason(error)) from error
    says_length = container.format.name.startswith(TRUE_LENGTHS)
    if says_length and read - min(origin, 0) < (container.duration or 0) / 10**6 - SLACK_SECONDS:
        raise damaged(name, reached, "it ends early")


def _timed(
    frames: Iterator[Any], tick: Fraction, rate: Fraction, origin: Fraction
) -> Iterator[tuple[Any, Fraction, Fraction]]:
    """Each lasts until the next starts. Where times are missing or run back, it carries on."""
    usual, shift = max(round(1 / rate / tick), 1), -round(origin / tick)
    held, start = None, 0
    for frame in frames:
        if held is None:
            start = 0 if frame.pts is None else max(frame.pts + shift, 0)
        else:
            end = start + (held.duration or usual)
            if frame.pts is not None and frame.pts + shift > start:
                end = frame.pts + shift
            elif frame.pts is not None:
                shift = end - frame.pts
            yield held, start * tick, (start := end) * tick
        held = frame
    if held is not None:
        yield held, start * tick, (start + (held.duration or usual)) * tick


class _Viewer:
    """Gives frames square pixels, sRGB and the right way up, all at the first one's size."""

    def __init__(self, av: Any, first: Any, pixel_aspect: Fraction) -> None:
        self._converter = av.video.reformatter.VideoReformatter()
        self._stored = max(round(first.width * pixel_aspect), 1), first.height
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._is_sideways = abs(b) > abs(a)
        across, down = (c, b) if self._is_sideways else (a, d)
        self._flips = (
            slice(None, None, -1 if down < 0 else 1),
            slice(None, None, -1 if across < 0 else 1),
        )
        self.size: Size = self._stored[::-1] if self._is_sideways else self._stored
        is_tagged = first.color_range == FULL or first.format.name.startswith("yuvj")
        self.is_full_range = bool(is_tagged and first.format.name.startswith(("yuv", "nv", "p0")))

    def show(self, frame: Any) -> Pixels:
        codes = Codes(frame.color_primaries, frame.color_trc)
        if codes.transfer in (hdr.PQ, hdr.HLG) or codes.primaries in WIDE_PRIMARIES:
            samples = self._samples(frame, within(self._stored, CONVERTED_PIXELS), "rgb48le")
            small = from_samples(samples, None, codes)
            pixels = np.asarray(small.resize(self._stored, Image.Resampling.BILINEAR))
        else:
            has_alpha = frame.format.has_palette or any(c.is_alpha for c in frame.format.components)
            pixels = self._samples(frame, self._stored, "rgba" if has_alpha else "rgb24")
        return (pixels.swapaxes(0, 1) if self._is_sideways else pixels)[self._flips]

    def _samples(self, frame: Any, size: Size, layout: str) -> Any:
        is_hd = frame.colorspace == UNSPECIFIED and frame.height >= HD_ROWS
        return self._converter.reformat(
            frame,
            *size,
            layout,
            src_colorspace="ITU709" if is_hd else None,
            dst_color_range=FULL,
            threads=1,
        ).to_ndarray()
