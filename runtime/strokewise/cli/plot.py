"""Draw an image in lines for a pen plotter."""

import argparse
import sys

from strokewise.cli import streams
from strokewise.cli.parser import add_options, add_threads_option, given_options
from strokewise.commands.pens import distances
from strokewise.engine import Engine
from strokewise.options import PLOT_OPTIONS, plot_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IMAGE", help="an image file, or - for stdin")
    streams.add_output_arguments(parser, pages=False)
    add_options(parser, PLOT_OPTIONS)
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> None:
    options = given_options(arguments, PLOT_OPTIONS)
    settings = plot_settings(options)
    outputs, engine = streams.DrawingOutputs(arguments, "over"), Engine("cpu", arguments.threads)
    drawing = outputs.draw(
        "plotting", lambda image, shown: engine.plot(image, progress=shown, **options)
    )
    scale = settings.page.placement(drawing.size).scale
    down, up = (each.sum() * scale / 1000 for each in distances(drawing.geometry))
    print(f"{len(drawing):,} lines, {down:.1f} m of ink, {up:.1f} m of travel", file=sys.stderr)
