"""The `path` basis as SVG: its data, and its gradients."""

import re
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.commands import paths
from strokewise.kernels import kernels
from strokewise.support.numbers import TERSE

_VERBS = np.array(["ZM", "L", "Q", "C", "|"], object)  # A gradient is cut off at its mark.
_NEEDLESS_SPACE = re.compile(r" (?=[-A-Z|])|(?<=[A-Z]) ")


def path_data(params: NDArray[np.float64]) -> list[str]:
    """For paths of one length."""
    words = np.array(list(map(TERSE.__getitem__, params.ravel().tolist())), object)
    codes = (kernels.path_kinds(params) == paths.CODE).ravel()
    words[codes] = _VERBS[params.ravel()[codes].astype(int)]
    lines = _NEEDLESS_SPACE.sub("", "\n".join(map(" ".join, words.reshape(params.shape).tolist())))
    return [line[1:].partition("|")[0] + "Z" for line in lines.split("\n")]


def gradients(params: NDArray[np.float64], colors: NDArray[Any]) -> dict[int, tuple[str, str]]:
    """By row, an id and a definition. Only equal ones share an id, in a file or in a page."""
    found = {}
    for row, (ends, last) in paths.gradients(params, colors).items():
        rest = (
            'gradientUnits="userSpaceOnUse" x1="{}" y1="{}" x2="{}" y2="{}">'.format(
                *map(TERSE.__getitem__, ends)
            )
            + f'<stop offset="0" stop-color="#{bytes(colors[row]).hex()}"/>'
            + f'<stop offset="1" stop-color="#{bytes(last).hex()}"/></linearGradient>'
        )
        name = f"g{zlib.crc32(rest.encode()):x}"
        found[row] = name, f'<linearGradient id="{name}" {rest}'
    return found
