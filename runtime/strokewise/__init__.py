"""Turns an image or a signal into a short list of readable drawing commands."""

from strokewise.commands import Command
from strokewise.custom.basis import Basis
from strokewise.custom.wave import Wave
from strokewise.drawing import Drawing
from strokewise.engine import Engine, fit
from strokewise.errors import (
    BasisError,
    BundleError,
    Cancelled,
    DrawingError,
    ImageError,
    OptionError,
    OutputError,
    SignalError,
    StrokewiseError,
)
from strokewise.functions.decomposition import Decomposition, Term
from strokewise.loading import load, load_function

__version__ = "0.1.0"

__all__ = [
    "Basis",
    "BasisError",
    "BundleError",
    "Cancelled",
    "Command",
    "Decomposition",
    "Drawing",
    "DrawingError",
    "Engine",
    "ImageError",
    "OptionError",
    "OutputError",
    "SignalError",
    "StrokewiseError",
    "Term",
    "Wave",
    "fit",
    "load",
    "load_function",
]
