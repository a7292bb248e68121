"""Fit an image with drawing commands."""

import argparse
import contextlib
import sys

from strokewise.cli import streams
from strokewise.cli.parser import FAILED, add_device_options, add_options, given_options
from strokewise.cli.progress import progress_bar
from strokewise.custom.names import search_here_too
from strokewise.engine import Engine
from strokewise.fitting.error_goal import is_missed
from strokewise.images.reading import snapshot
from strokewise.options import FIT_OPTIONS, check_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IMAGE", help="an image file, or - for stdin")
    streams.add_output_arguments(parser)
    add_options(parser, FIT_OPTIONS)
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = given_options(arguments, FIT_OPTIONS)
    checked = check_options(options, FIT_OPTIONS)  # The outputs are checked against them.
    outputs = streams.DrawingOutputs(arguments, checked["blend"], checked["bases"])
    search_here_too(checked["bases"])
    with contextlib.redirect_stdout(sys.stderr):  # onnxruntime-gpu prints what it cannot load.
        engine = Engine(arguments.device, arguments.threads)
    image, _ = snapshot(streams.source(arguments.input))
    with progress_bar("fitting") as progress:
        drawing = engine.fit(image, progress=progress, sent_as=outputs.sent_as, **options)
    outputs.write(drawing, image)
    return FAILED if is_missed(drawing.error, arguments.target_error) else 0
