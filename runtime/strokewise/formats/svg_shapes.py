"""A basis's path as the start of an SVG element, for many commands at once."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.formats.svg_paths import path_data
from strokewise.support.numbers import TERSE, filled

Params = NDArray[Any]  # [commands, parameters]

_PATH_VERBS = {"M": 2, "L": 2, "Q": 4, "C": 6, "H": 1, "V": 1}  # With the numbers that each takes.


def paint_of(basis: Descriptor) -> str:
    return "stroke" if basis.verbs.endswith("W") else "fill"


def starts(basis: Descriptor, params: Params) -> list[str]:
    """For a built-in basis."""
    if basis.is_path:
        return [f'<path d="{data}"' for data in path_data(params)]
    return elements(basis.verbs_for(params.shape[1]), basis.path(params))


def elements(verbs: str, p: Params) -> list[str]:
    if verbs.endswith("W"):
        return _joined(elements(verbs[:-1], p[:, :-1]), spelled(' stroke-width="%s"', p[:, -1]))
    if verbs == "ERF":  # librsvg misplaces a gradient that goes by a turned ellipse's box.
        template = '<circle r="1" transform="translate(%s %s) rotate(%s) scale(%s %s)"'
        return spelled(template, p[:, :2], p[:, 4], p[:, 2:4])
    if verbs == "ER":  # Shorter than a turn about its centre.
        template = '<ellipse rx="%s" ry="%s" transform="translate(%s %s) rotate(%s)"'
        return spelled(template, p[:, 2:4], p[:, :2], p[:, 4])
    if verbs.endswith("R"):
        turns = spelled(' transform="rotate(%s %s %s)"', p[:, -1], p[:, :2])
        return _joined(elements(verbs[:-1], p[:, :-1]), turns)
    if verbs == "O":
        return spelled('<circle cx="%s" cy="%s" r="%s"', p)
    if verbs == "E":
        return spelled('<ellipse cx="%s" cy="%s" rx="%s" ry="%s"', p)
    if verbs == "B":
        low, high = p[:, :2] - p[:, 2:], p[:, :2] + p[:, 2:]
        return _path("MHVH", np.hstack([low, high, low[:, :1]]))
    return _path(verbs, p)


def _joined(starts: list[str], ends: list[str]) -> list[str]:
    return list(map(str.__add__, starts, ends))


def spelled(template: str, *columns: Params) -> list[str]:
    return filled(template, TERSE.columns(np.column_stack(columns)))


def _path_data(template: str, *columns: Params) -> list[str]:
    """In path data, a minus sign needs no space before it."""
    return "\n".join(spelled(template, *columns)).replace(" -", "-").split("\n")


def _path(verbs: str, p: Params) -> list[str]:
    """Whole numbers are also tried as steps from the point before. A fill closes itself."""
    data, origins = _layout(verbs)
    texts = _path_data(f'<path d="{data}"', p)
    if "H" in verbs or "V" in verbs or (p % 1).any():
        return texts
    steps = _path_data(f'<path d="{data.lower()}"', p[:, :2], p[:, 2:] - p[:, origins])
    return [a if len(a) <= len(b) else b for a, b in zip(texts, steps, strict=True)]


@functools.lru_cache(maxsize=256)
def _layout(verbs: str) -> tuple[str, list[int]]:
    """A template of path data. For each later number, the place of the one that it steps from."""
    data, origins = "M%s %s", list[int]()
    for before, verb in itertools.pairwise(verbs):
        count = _PATH_VERBS[verb]
        data += (" " if verb == "L" and before in "ML" else verb) + " ".join(["%s"] * count)
        origins += [len(origins), len(origins) + 1] * (count // 2)
    return data, origins
