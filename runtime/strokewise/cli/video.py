"""Draw a video with shapes that hold still and move with the picture."""

import argparse
import contextlib
import os
import signal
import tempfile
from collections.abc import Iterator

from strokewise.backends.cpu import CpuBackend
from strokewise.cli import streams
from strokewise.cli.parser import add_options, add_threads_option, given_options
from strokewise.custom.names import search_here_too
from strokewise.fitting.settings import Context
from strokewise.formats.encoding import format_of
from strokewise.options import FRAME_OPTIONS, check_options, frame_settings
from strokewise.support.errors import ImageError, OptionError
from strokewise.support.files import PIECE_BYTES, writing
from strokewise.support.limits import MAX_PIPED_BYTES
from strokewise.support.monitor import Monitor
from strokewise.support.threads import Pool, available_cores, checked_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="VIDEO", help="a video, an animated GIF, WebP or PNG, or - for stdin")
    add(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="a .mp4, .webm, .gif, .webp or .jsonl, or - for JSON Lines on stdout",
    )
    add("--scale", type=float, help="the size of the pictures, as a multiple (default: 1)")
    add_options(parser, FRAME_OPTIONS)
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm  # Late, because the other commands should not wait for these.

    from strokewise.video.run import FORMATS, draw_clip, opened

    options, output = given_options(arguments, FRAME_OPTIONS), arguments.output
    bases = check_options(options, FRAME_OPTIONS)["bases"]
    search_here_too(bases)
    settings, steadiness = frame_settings(options)
    file_format = "jsonl" if output == "-" else format_of(output, FORMATS)
    if file_format == "jsonl" and arguments.scale is not None:
        raise OptionError("scale is for pictures, and JSON Lines has none")
    for name in filter(None, [arguments.input, arguments.weights, *bases]):
        streams.protect_input(name, [output])
    threads = available_cores() if arguments.threads is None else checked_threads(arguments.threads)
    context = Context(settings, CpuBackend(Pool(threads)), Monitor())
    with contextlib.ExitStack() as stack:
        # So that being told to end, like Ctrl-C, leaves no unfinished file.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        path = stack.enter_context(_as_file(arguments.input))
        name = "the video" if arguments.input == "-" else repr(arguments.input)
        scale = 1 if arguments.scale is None else arguments.scale
        clip = stack.enter_context(
            opened(path, name, file_format, scale, settings.max_pixels, threads)
        )
        file = stack.enter_context(streams.stdout() if output == "-" else writing(output))
        bar = stack.enter_context(tqdm(total=clip.frames, unit="frame", disable=None, leave=False))
        draw_clip(clip, steadiness, context, file, file_format, bar.update)


@contextlib.contextmanager
def _as_file(name: str) -> Iterator[str]:
    """A pipe is copied, since it can be read only once and many videos have their index last."""
    if name != "-" and (os.path.isfile(name) or os.path.isdir(name) or not os.path.exists(name)):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "video")
        with writing(path) as copy, open(0 if name == "-" else name, "rb") as pipe:
            for _ in range(MAX_PIPED_BYTES // PIECE_BYTES):
                if not copy.write(pipe.read(PIECE_BYTES)):
                    break
            else:
                raise ImageError(
                    f"a piped video has at most {MAX_PIPED_BYTES:,} bytes; name a file"
                )
        yield path
