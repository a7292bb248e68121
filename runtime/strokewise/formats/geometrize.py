"""Geometrize's JSON, which forza-painter turns into a livery. Its numbers are whole."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.backends.render import checked_size
from strokewise.commands.display_list import DisplayList
from strokewise.formats.svg import require_over
from strokewise.support.errors import OptionError
from strokewise.support.numbers import in_order

RECTANGLE = 1
# Its lines and curves are one pixel wide, so they cannot stand for ours.
TYPES = {
    "rectangle": RECTANGLE,
    "rotated-rectangle": 2,
    "triangle": 4,
    "ellipse": 8,
    "rotated-ellipse": 16,
    "circle": 32,
}
# The canvas is enlarged to about this, so that whole numbers lose little.
LONG_SIDE = 4096


def require_geometrize_bases(names: Iterable[str]) -> None:
    if others := sorted(set(names) - TYPES.keys()):
        raise OptionError(f"Geometrize has no basis {others[0]!r}; it has {', '.join(TYPES)}")


def to_geometrize(drawing: DisplayList, scale: float | None = None) -> str:
    require_over(drawing.blend, "Geometrize")
    require_geometrize_bases(basis.name for basis in drawing.geometry.used())
    scale = max(LONG_SIDE // max(drawing.size), 1) if scale is None else scale
    size, groups = checked_size(drawing.size, scale), []
    rgba = np.c_[drawing.paints.colors, np.rint(255 * drawing.paints.alphas)].astype(int)
    for basis, rows, params in drawing.geometry.by_basis():
        data = np.rint(_data(basis.name, params, scale)).astype(int).tolist()
        pairs = zip(data, rgba[rows].tolist(), strict=True)
        groups.append((rows, [_shape(TYPES[basis.name], *each) for each in pairs]))
    background = [*drawing.background, 255] if drawing.background else [0] * 4
    shapes = [_shape(RECTANGLE, [0, 0, *size], background), *in_order(len(drawing), groups)]
    return '{"shapes": [\n' + ",\n".join(shapes) + "\n]}\n"


def _shape(kind: int, data: list[Any], color: list[Any]) -> str:
    return json.dumps({"type": kind, "data": data, "color": color, "score": 0})


def _data(name: str, p: NDArray[np.float64], scale: float) -> Any:
    degrees = np.rint(p[:, 4:]) % 360
    p = p * scale
    if name in ("rectangle", "ellipse"):
        low, high = np.minimum(p[:, :2], p[:, 2:]), np.maximum(p[:, :2], p[:, 2:])
        oval = np.c_[(low + high) / 2, np.maximum((high - low) / 2, 1)]
        return oval if name == "ellipse" else np.c_[low, high]
    if name == "rotated-rectangle":
        return np.c_[p[:, :2] - p[:, 2:4], p[:, :2] + p[:, 2:4], degrees]
    if name == "triangle":
        return p
    return np.c_[p[:, :2], np.maximum(p[:, 2:4], 1), degrees]
