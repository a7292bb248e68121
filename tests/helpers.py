"""Helpers that several test files share."""

import io
import subprocess
import sys

import numpy as np
from PIL import Image

from benchmarks.measure import DATA, ROOT, resvg, rmse
from strokewise.bases.descriptor import BUILT_IN

__all__ = [
    "BASES",
    "DATA",
    "ROOT",
    "cut_out",
    "encoded",
    "nearly_flat_pair",
    "resvg",
    "rmse",
    "run_command",
]

BASES = list(BUILT_IN)


def encoded(image, file_format, **settings):
    data = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(data, file_format, **settings)
    return data.getvalue()


def cut_out(pixels):
    """RGBA, in which all is empty but an ellipse."""
    y, x = np.mgrid[-1 : 1 : pixels.shape[0] * 1j, -1 : 1 : pixels.shape[1] * 1j]
    return np.dstack([pixels, np.uint8(255) * (np.hypot(x, y) < 0.8)])


def nearly_flat_pair():
    """The first has no error once it is shrunk. The second stays short of commands."""
    images = np.full((2, 100, 100, 3), 128, np.uint8)
    images[0, 5::10, 5::10], images[1, 40:42, 40:42] = 129, 130
    return images


def run_command(*arguments, module="strokewise", **settings):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=False, **settings)
