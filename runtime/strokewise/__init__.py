"""Turns an image into a short list of readable drawing commands."""

from strokewise.commands import Command
from strokewise.drawing import Drawing
from strokewise.engine import Engine, fit
from strokewise.errors import (
    BundleError,
    DrawingError,
    ImageError,
    OptionError,
    OutputError,
    StrokewiseError,
)
from strokewise.loading import load

__version__ = "0.1.0"

__all__ = [
    "BundleError",
    "Command",
    "Drawing",
    "DrawingError",
    "Engine",
    "ImageError",
    "OptionError",
    "OutputError",
    "StrokewiseError",
    "fit",
    "load",
]
