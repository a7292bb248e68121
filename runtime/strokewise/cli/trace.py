"""Trace a logo, clip art or line art into a few paths."""

import argparse

from strokewise.cli import streams
from strokewise.cli.parser import add_options, add_threads_option, given_options
from strokewise.engine import Engine
from strokewise.options import TRACE_OPTIONS, trace_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IMAGE", help="an image file, or - for stdin")
    streams.add_output_arguments(parser)
    add_options(parser, TRACE_OPTIONS)
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> None:
    options = given_options(arguments, TRACE_OPTIONS)
    trace_settings(options)  # Before stdin is read.
    outputs, engine = streams.DrawingOutputs(arguments, "over"), Engine("cpu", arguments.threads)
    outputs.draw("tracing", lambda image, shown: engine.trace(image, progress=shown, **options))
