"""MP4 and WebM, through PyAV."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import IO, Any

import numpy as np

from strokewise.backends.cpu import ONE_THREAD
from strokewise.backends.render import picture_of_size
from strokewise.formats.movies.frames import Frame, Movie
from strokewise.formats.raster import MARK, on_white
from strokewise.support.errors import OptionError, OutputError, reason

# Flat shapes are easy to code, so the quickest settings look well. With no B-frames, each frame's
# length is kept as it is given.
_CODECS = {
    "mp4": ("libx264", {"preset": "superfast", "crf": "20", "bf": "0", "tune": "animation"}),
    "webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "7", "crf": "26", "b": "0"}),
}
FORMATS = tuple(_CODECS)
BT709, SRGB_CURVE, LIMITED, FULL = 1, 13, 1, 2  # FFmpeg's codes.
_IN_PIECES = "frag_keyframe+delay_moov"
KEY_SECONDS = 4


def pyav(work: str) -> Any:
    try:
        import av
    except ImportError:
        raise OptionError(f"{work} needs an extra: pip install 'strokewise[video]'") from None
    return av


def write(file: IO[bytes], file_format: str, frames: Iterable[Frame], movie: Movie) -> None:
    av = pyav(f"writing .{file_format}")
    try:
        # A pipe cannot be gone back to, for the index.
        in_pieces = {} if file.seekable() or file_format != "mp4" else {"movflags": _IN_PIECES}
        with av.open(file, "w", file_format, container_options=in_pieces) as container:
            container.metadata["comment"] = MARK.decode()
            _encode(av, container, _CODECS[file_format], frames, movie)
    except av.FFmpegError as error:
        raise OutputError(f"cannot write the {file_format}: {reason(error)}") from error


def _encode(
    av: Any,
    container: Any,
    codec: tuple[str, dict[str, str]],
    frames: Iterable[Frame],
    movie: Movie,
) -> None:
    # Colour is stored at half size, which players need even sides for.
    size = movie.size[0] + movie.size[0] % 2, movie.size[1] + movie.size[1] % 2
    levels, tick = FULL if movie.is_full_range else LIMITED, movie.tick
    stream = container.add_stream(codec[0], Fraction(movie.rate).limit_denominator(1001), codec[1])
    coder, converter = stream.codec_context, av.video.reformatter.VideoReformatter()
    coder.width, coder.height, coder.pix_fmt = *size, "yuv420p"
    coder.time_base = stream.time_base = tick
    coder.colorspace = coder.color_primaries = BT709
    coder.color_trc, coder.color_range = SRGB_CURVE, levels
    coder.gop_size, coder.thread_count = math.ceil(KEY_SECONDS * movie.rate), movie.threads
    coder.thread_type = "AUTO"
    if movie.sound:
        movie.sound.add_to(container)
    lengths: dict[int, int] = {}

    def mux(picture: Any) -> None:
        for packet in stream.encode(picture):
            packet.duration = lengths.pop(packet.pts, packet.duration)
            container.mux(packet)

    for drawing, start, end in frames:
        if drawing.background is None:
            pixels = np.asarray(on_white(picture_of_size(drawing, size)).convert("RGBA"))
        else:
            pixels = ONE_THREAD.render(drawing, size)
        picture = converter.reformat(
            av.VideoFrame.from_numpy_buffer(pixels, "rgba"),
            format="yuv420p",
            dst_colorspace="ITU709",
            src_color_range=FULL,
            dst_color_range=levels,
            threads=1,
        )
        picture.pts, picture.time_base = round(start / tick), tick
        lengths[picture.pts] = round((end - start) / tick)
        mux(picture)
        if movie.sound:
            movie.sound.copy_until(float(end))
    mux(None)
    if movie.sound:
        movie.sound.copy_until(math.inf)
