"""A command's input and outputs, where "-" is a standard stream."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO

from strokewise.cli.progress import progress_bar
from strokewise.commands.display_list import DisplayList
from strokewise.drawing import Drawing
from strokewise.formats import encoding
from strokewise.formats.animation import to_animation
from strokewise.formats.movies import MOVIE_FORMATS, check_movie
from strokewise.formats.packed import PACKED
from strokewise.formats.raster import RASTER_FORMATS, to_raster
from strokewise.formats.svg_frame import Blur
from strokewise.images.reading import ImageSource, snapshot
from strokewise.support.errors import OptionError, OutputError, StrokewiseError, reason
from strokewise.support.files import write_atomically
from strokewise.support.monitor import ProgressCallback
from strokewise.support.pages import checked_page


def source(name: str) -> str | IO[bytes]:
    return sys.stdin.buffer if name == "-" else name


def write(outputs: Mapping[str, bytes]) -> None:
    write_atomically({name: data for name, data in outputs.items() if name != "-"})
    if "-" in outputs:
        with stdout() as stream:
            stream.write(outputs["-"])


@contextlib.contextmanager
def stdout() -> Iterator[IO[bytes]]:
    try:
        # A stream of its own, so that nothing is left in stdout's buffer to fail again at exit.
        with open(sys.stdout.fileno() if sys.stdout else 1, "wb", closefd=False) as stream:
            yield stream
    except (BrokenPipeError, StrokewiseError):
        raise
    except OSError as error:
        raise OutputError(f"cannot write to stdout: {reason(error)}") from error


def protect_input(name: str, outputs: Iterable[str]) -> None:
    for output in filter(os.path.isfile, outputs):
        given = 0 if name == "-" else name
        if os.path.isfile(given) and os.path.samestat(os.stat(given), os.stat(output)):
            raise OptionError(f"the output {output!r} would overwrite the input")


def add_output_arguments(parser: argparse.ArgumentParser, pages: bool = True) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="a file to write, in the format of its suffix; may be repeated (default: -, stdout)",
    )
    add(
        "--format",
        choices=encoding.FORMATS,
        help="the format for stdout (default: svg, or json with the add blend)",
    )
    add(
        "--animation", metavar="FILE", help="a .gif, .webp, .mp4 or .webm of the drawing being made"
    )
    add("--stages", metavar="FILE", help="a .png, .jpg or .webp sheet of its stages")
    add_extra_arguments(parser)
    parser.set_defaults(has_page=pages)
    if pages:
        add_page_arguments(parser)


def _pixels_or_percentage(text: str) -> Blur:
    try:
        return float(text)
    except ValueError:
        return text


def add_extra_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--scale", type=float, help="the size of raster outputs, as a multiple")
    add(
        "--blur",
        type=_pixels_or_percentage,
        default=0,
        help="blurs an SVG, by this many pixels, or by 2%% and so on of its long side",
    )
    add("--outlines", action="store_true", help="traces stamps, so that an SVG has no bitmap")
    add("--include-original", action="store_true", help="puts the image in the .html inspector")


def add_page_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--page", help="for PDF and SVG: a0 to a6, letter, or millimetres such as 300x200")
    add("--margin", type=float, help="in millimetres (default: 0)")
    add("--bleed", type=float, help="millimetres beyond the page, to be trimmed off (default: 0)")


class DrawingOutputs:
    """Checks the outputs before the work, and encodes all of them before it writes any."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        blend: str,
        bases: Iterable[str] = (),
        can_pack: bool = False,
    ) -> None:
        self._input = arguments.input
        self._animation, self._stages = arguments.animation, arguments.stages
        extras = [name for name in (self._animation, self._stages) if name]
        names = arguments.output or ([] if extras else ["-"])
        for_stdout = arguments.format or ("svg" if blend == "over" else "json")
        self._formats = {
            name: for_stdout if name == "-" else encoding.format_of(name) for name in names
        }
        if len(set(map(os.path.realpath, [*names, *extras]))) < len(self._formats) + len(extras):
            raise OptionError("two outputs have the same name")
        if self._animation:
            self._formats[self._animation] = encoding.format_of(self._animation, MOVIE_FORMATS)
            check_movie(self._formats[self._animation])
        if self._stages:
            self._formats[self._stages] = encoding.format_of(self._stages, RASTER_FORMATS)
        self.is_packed = PACKED in self._formats.values()
        if self.is_packed and not can_pack:
            raise OptionError(encoding.NOT_PACKABLE)
        title = "Drawing" if arguments.input == "-" else os.path.basename(arguments.input)
        scale, blur, page = arguments.scale, arguments.blur, None
        if arguments.has_page:
            page = checked_page(arguments.page, arguments.margin, arguments.bleed)
        self.extras = encoding.Extras(
            scale, blur, None, arguments.include_original, title, arguments.outlines, page
        )
        encoding.check_extras(self.extras, self._formats.values(), blend)
        encoding.check_bases(self._formats.values(), bases)
        self.sent_as = encoding.longest_output(self.extras, self._formats.values())
        inputs = [getattr(arguments, name, None) for name in ("input", "weights", "image")]
        for name in filter(None, [*inputs, *(getattr(arguments, "bases", None) or ())]):
            protect_input(name, self._formats)
        if arguments.format and "-" not in names:
            raise OptionError("--format is for stdout; a file's suffix sets its format")

    def draw(
        self, label: str, task: Callable[[ImageSource, ProgressCallback | None], DisplayList]
    ) -> DisplayList:
        """Reads the input, runs a task on it with a progress bar, and writes what that gives."""
        image, _ = snapshot(source(self._input))
        with progress_bar(label) as progress:
            drawing = task(image, progress)
        self.write(drawing, image)
        return drawing

    def write(self, drawing: DisplayList, original: ImageSource | None = None) -> None:
        def encode(name: str, file_format: str) -> bytes:
            if name == self._animation:
                return to_animation(drawing, file_format, self.extras.scale)
            if name == self._stages:
                return to_raster(Drawing.of(drawing).stages(original), file_format)
            return encoding.encode(drawing, file_format, self.extras._replace(image=original))

        write({name: encode(name, file_format) for name, file_format in self._formats.items()})
