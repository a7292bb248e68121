"""Draw a saved drawing, or convert it to another format."""

import argparse

from strokewise.cli import streams
from strokewise.drawing import load
from strokewise.images.reading import read_original, snapshot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="DRAWING", help="a drawing's JSON or a .packed file, or - for stdin"
    )
    streams.add_output_arguments(parser)
    parser.add_argument("--image", help="the original, for the inspector, the table and the stages")


def run(arguments: argparse.Namespace) -> None:
    drawing = load(streams.source(arguments.input))
    outputs, image = streams.DrawingOutputs(arguments, drawing.blend), None
    if arguments.image is not None:
        image, _ = snapshot(streams.source(arguments.image))
        read_original(image, (drawing.width, drawing.height), None, 1)  # Even if no output uses it.
    outputs.write(drawing, image)
