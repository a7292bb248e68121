"""Fit a 1-D signal with a short sum of terms."""

import argparse

from strokewise.cli import streams
from strokewise.cli.parser import add_options, given_options
from strokewise.custom.names import search_here_too
from strokewise.engine import Engine
from strokewise.errors import OptionError, SignalError, reason
from strokewise.export import format_of
from strokewise.files import read_bytes
from strokewise.functions.columns import read_column
from strokewise.functions.plot import plot_svg
from strokewise.options import FUNCTION_OPTIONS

DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="SIGNAL", help="a CSV or .npy file, or - for stdin")
    parser.add_argument("-o", "--output", default="-", help="a .json file (default: -, stdout)")
    parser.add_argument("--plot", help="an .svg file to plot the fit and its terms in")
    parser.add_argument("--column", help="the column's name, or its number from 1")
    parser.add_argument("--decimal", choices=DECIMAL_MARKS, help="where the file leaves it open")
    add_options(parser, FUNCTION_OPTIONS)


def run(arguments: argparse.Namespace) -> None:
    for name, suffix in ((arguments.output, "json"), (arguments.plot, "svg")):
        if name not in (None, "-"):
            format_of(name, [suffix])
            streams.protect_input(arguments.input, [name])
    if arguments.plot == arguments.output:
        raise OptionError("the terms and the plot cannot both go to stdout; give -o")
    search_here_too(arguments.bases)
    try:
        data = read_bytes(streams.source(arguments.input))
        signal = read_column(data, arguments.column, DECIMAL_MARKS.get(arguments.decimal))
    except OptionError:
        raise
    except (OSError, ValueError) as error:
        raise SignalError(f"cannot read {arguments.input!r}: {reason(error)}") from error
    (decomposition,) = Engine().fit_functions(signal, **given_options(arguments, FUNCTION_OPTIONS))
    outputs = {arguments.output: decomposition.to_json().encode()}
    if arguments.plot:
        outputs[arguments.plot] = plot_svg(signal.astype(float), decomposition).encode()
    streams.write(outputs)
