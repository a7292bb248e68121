"""Turns an image or a signal into a short list of readable drawing commands."""

from strokewise.batch import load_many, run_batch
from strokewise.batch.summary import BatchSummary
from strokewise.commands.table import Command
from strokewise.custom.basis import Basis
from strokewise.custom.wave import Wave
from strokewise.drawing import Drawing, load, unpack
from strokewise.drawings import Drawings
from strokewise.engine import Engine, fit, pack, plot, trace
from strokewise.signals.decomposition import Decomposition, Term
from strokewise.signals.loading import load_function
from strokewise.support.errors import (
    BasisError,
    BatchError,
    BundleError,
    Cancelled,
    DeviceError,
    DrawingError,
    ImageError,
    OptionError,
    OutputError,
    SignalError,
    StrokewiseError,
    TimedOut,
)
from strokewise.support.version import __version__ as __version__

__all__ = [
    "Basis",
    "BasisError",
    "BatchError",
    "BatchSummary",
    "BundleError",
    "Cancelled",
    "Command",
    "Decomposition",
    "DeviceError",
    "Drawing",
    "DrawingError",
    "Drawings",
    "Engine",
    "ImageError",
    "OptionError",
    "OutputError",
    "SignalError",
    "StrokewiseError",
    "Term",
    "TimedOut",
    "Wave",
    "fit",
    "load",
    "load_function",
    "load_many",
    "pack",
    "plot",
    "run_batch",
    "trace",
    "unpack",
]
