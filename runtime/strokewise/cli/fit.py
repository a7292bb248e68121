"""Fit an image with drawing commands."""

import argparse
import contextlib
import sys
from functools import partial

from strokewise.backends import cuda
from strokewise.cli import streams
from strokewise.cli.parser import FAILED, add_device_options, add_options, given_options
from strokewise.custom.names import search_here_too
from strokewise.engine import Engine
from strokewise.fitting.error_goal import is_missed
from strokewise.options import FIT_OPTIONS, check_options, pack_settings
from strokewise.tasks.pack import pack_as_drawing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IMAGE", help="an image file, or - for stdin")
    streams.add_output_arguments(parser)
    add_options(parser, FIT_OPTIONS)
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = given_options(arguments, FIT_OPTIONS)
    checked = check_options(options, FIT_OPTIONS)  # The outputs are checked against them.
    outputs = streams.DrawingOutputs(arguments, checked["blend"], checked["bases"], can_pack=True)
    search_here_too(checked["bases"])
    with contextlib.redirect_stdout(sys.stderr):  # onnxruntime-gpu prints what it cannot load.
        engine = Engine(arguments.device, arguments.threads)
    if outputs.is_packed:
        settings = pack_settings(options)
        outputs.draw("packing", partial(engine._run, pack_as_drawing, settings, cuda.SOFT))
        return 0
    options["sent_as"] = outputs.sent_as
    drawing = outputs.draw(
        "fitting", lambda image, shown: engine.fit(image, progress=shown, **options)
    )
    return FAILED if is_missed(drawing.error, arguments.target_error) else 0
