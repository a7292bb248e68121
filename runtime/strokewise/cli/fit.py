"""Fit an image with drawing commands."""

import argparse

from strokewise.cli import streams
from strokewise.cli.parser import add_options, given_options
from strokewise.engine import Engine
from strokewise.options import FIT_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IMAGE", help="an image file, or - for stdin")
    streams.add_output_arguments(parser)
    add_options(parser, FIT_OPTIONS)
    parser.add_argument("--device", default="auto", help="auto or cpu (default: auto)")
    parser.add_argument("--threads", type=int, help="the most threads (default: one a core)")


def run(arguments: argparse.Namespace) -> None:
    outputs = streams.DrawingOutputs(arguments, arguments.blend)
    engine = Engine(arguments.device, arguments.threads)
    options = given_options(arguments, FIT_OPTIONS)
    outputs.write(engine.fit(streams.source(arguments.input), **options))
