"""Fit a 1-D signal or a time series with a short sum of terms."""

import argparse
import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.cli import streams
from strokewise.cli.parser import add_options, given_options
from strokewise.custom.names import search_here_too
from strokewise.engine import Engine
from strokewise.formats.encoding import format_of
from strokewise.options import FUNCTION_OPTIONS, signal_settings
from strokewise.signals.decomposition import Decomposition
from strokewise.signals.plot import plot_svg
from strokewise.signals.tables.columns import NO_TIME, REPEATS, Flags, read_signal, read_times
from strokewise.signals.tables.dates import ORDERS
from strokewise.signals.times import dates_text
from strokewise.support.errors import OptionError, SignalError, reason
from strokewise.support.files import read_bytes
from strokewise.support.numbers import plain

DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="SIGNAL", help="a CSV or .npy file, or - for stdin")
    add(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="a .json file for the terms, or a .csv file for the values; may be repeated",
    )
    add("--plot", metavar="FILE", help="an .svg file to plot the fit and its terms in")
    add("--at", metavar="FILE", help="a file of times to give the values at, also beyond the data")
    add("--column", help="the values' column: its name, or its number from 1")
    add("--time", metavar="COLUMN", help=f"the times' column, or {NO_TIME} (default: the dates')")
    add("--rows", type=_rows, metavar="FIRST-LAST", help="the rows of samples, such as 2-40 or 2-")
    add("--decimal", choices=DECIMAL_MARKS, help="where the file leaves it open")
    add("--dates", choices=ORDERS, help="the order of day, month and year, where it is open")
    add("--repeats", choices=REPEATS, help="how to combine values that have the same time")
    add_options(parser, FUNCTION_OPTIONS)


def _rows(text: str) -> range:
    if not (match := re.fullmatch(r"([1-9]\d{0,11})-(\d{0,12})", text)):
        raise argparse.ArgumentTypeError(f"must be such as 2-40 or 2-, not {text!r}")
    return range(int(match[1]), int(match[2] or 10**12) + 1)


def run(arguments: argparse.Namespace) -> None:
    options, formats = given_options(arguments, FUNCTION_OPTIONS), _formats(arguments)
    signal_settings(options)
    search_here_too(arguments.bases or ())
    flags = Flags(*(getattr(arguments, name) for name in Flags._fields))
    flags = flags._replace(decimal=DECIMAL_MARKS.get(arguments.decimal))
    with _reading(arguments.input) as data:
        signal = read_signal(data, flags)
    at = None
    if arguments.at:
        with _reading(arguments.at) as data:
            at = read_times(data, flags, signal.date_order)
            has_dates = signal.times is not None and signal.times.dtype.kind == "M"
            if (at.dtype.kind == "M") != has_dates:
                raise SignalError("its times and the signal's must both be dates, or both numbers")
    (fit,) = Engine().fit_functions(signal.values, signal.times, **options)
    own_times = np.arange(fit.length) if signal.times is None else signal.times
    writers: dict[str, Callable[[], str]] = {
        "json": fit.to_json,
        "csv": lambda: _values(fit, own_times if at is None else at),
        "svg": lambda: plot_svg(signal.values, fit, at),
    }
    streams.write({name: writers[kind]().encode() for name, kind in formats.items()})
    terms = "".join(f"\n  {line}" for line in fit.describe()) * (signal.times is not None)
    print(f"strokewise: used {signal.account}{terms}", file=sys.stderr)


def _formats(arguments: argparse.Namespace) -> dict[str, str]:
    """Of each output. Stdout takes the values with --at, and otherwise the terms."""
    for_stdout = "csv" if arguments.at else "json"
    formats = {
        name: for_stdout if name == "-" else format_of(name, ["json", "csv"])
        for name in arguments.output or ["-"]
    }
    if arguments.at and "csv" not in formats.values() and arguments.plot != "-":
        formats["-"] = "csv"
    if arguments.plot in formats:
        raise OptionError("the plot cannot go to stdout with another output; give -o")
    if arguments.plot:
        plot = arguments.plot
        formats[plot] = "svg" if plot == "-" else format_of(plot, ["svg"])
    if arguments.at == arguments.input == "-":
        raise OptionError("the signal and --at cannot both come from stdin")
    for name in filter(None, (arguments.input, arguments.at)):
        streams.protect_input(name, formats)
    return formats


@contextlib.contextmanager
def _reading(name: str) -> Iterator[bytes]:
    try:
        yield read_bytes(streams.source(name))
    except OptionError as error:
        raise OptionError(f"in {name!r}, {error}") from error
    except (OSError, ValueError) as error:
        raise SignalError(f"cannot read {name!r}: {reason(error)}") from error


def _values(fit: Decomposition, times: NDArray[Any]) -> str:
    texts = dates_text(times) if times.dtype.kind == "M" else map(plain, times.tolist())
    rows = zip(texts, fit.evaluate(times).tolist(), strict=True)
    return "time,value\n" + "".join(f"{time},{value:.12g}\n" for time, value in rows)
