"""A command's input and outputs, where "-" is a standard stream."""

import argparse
import os
import sys
from collections.abc import Iterable, Mapping
from typing import IO

from strokewise import export
from strokewise.drawing import Drawing
from strokewise.errors import OptionError, OutputError, reason
from strokewise.files import write_atomically


def source(name: str) -> str | IO[bytes]:
    return sys.stdin.buffer if name == "-" else name


def write(outputs: Mapping[str, bytes]) -> None:
    write_atomically({name: data for name, data in outputs.items() if name != "-"})
    if "-" not in outputs:
        return
    try:
        # A stream of its own, so that nothing is left in stdout's buffer to fail again at exit.
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            stream.write(outputs["-"])
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write to stdout: {reason(error)}") from error


def protect_input(name: str, outputs: Iterable[str]) -> None:
    for output in outputs:
        if os.path.isfile(name) and os.path.isfile(output) and os.path.samefile(name, output):
            raise OptionError(f"the output {output!r} would overwrite the input")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="a file to write, in the format of its suffix; may be repeated (default: -, stdout)",
    )
    parser.add_argument(
        "--format",
        choices=export.FORMATS,
        help="the format for stdout (default: svg, or json with the add blend)",
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="enlarges PNG, JPEG and WebP (default: 1)"
    )


class DrawingOutputs:
    """Checks the outputs before the work, and encodes all of them before it writes any."""

    def __init__(self, arguments: argparse.Namespace, blend: str) -> None:
        names = arguments.output or ["-"]
        for_stdout = arguments.format or ("svg" if blend == "over" else "json")
        self._formats = {
            name: for_stdout if name == "-" else export.format_of(name) for name in names
        }
        self._scale = arguments.scale
        protect_input(arguments.input, names)
        if arguments.format and "-" not in names:
            raise OptionError("--format is for stdout; a file's suffix sets its format")
        if "svg" in self._formats.values():
            export.require_svg_blend(blend)

    def write(self, drawing: Drawing) -> None:
        write({name: export.encode(drawing, f, self._scale) for name, f in self._formats.items()})
