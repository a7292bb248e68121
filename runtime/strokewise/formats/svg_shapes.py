"""Each basis as the start of an SVG element, for many commands at once."""

import base64
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.variants import Figure
from strokewise.support.numbers import TERSE, filled, plain

Params = NDArray[Any]  # [commands, parameters]
Geometry = Callable[[Params], list[str]]


def _spelled(template: str, *columns: Params) -> list[str]:
    return filled(template, TERSE.columns(np.column_stack(columns)))


def _path_data(template: str, *columns: Params) -> list[str]:
    """In path data, a minus sign needs no space before it."""
    return "\n".join(_spelled(template, *columns)).replace(" -", "-").split("\n")


def _path(points: Params, curve: str = "") -> list[str]:
    """Whole numbers are also tried as steps from the point before. A fill closes itself."""
    rest = " ".join(["%s"] * (points.shape[1] - 2))
    texts = _path_data(f'<path d="M%s %s{curve or " "}{rest}"', points)
    if (points % 1).any():
        return texts
    origins = np.tile(points[:, :2], 2) if curve else points[:, :-2]
    template = f'<path d="m%s %s{curve.lower() or " "}{rest}"'
    steps = _path_data(template, points[:, :2], points[:, 2:] - origins)
    return [a if len(a) <= len(b) else b for a, b in zip(texts, steps, strict=True)]


def _rectangle(p: Params) -> list[str]:
    return _path_data('<path d="M%s %sH%sV%sH%s"', p, p[:, 0])


def _ellipse(p: Params) -> list[str]:
    low, high = p[:, :2], p[:, 2:]
    return _spelled(
        '<ellipse cx="%s" cy="%s" rx="%s" ry="%s"', (low + high) / 2, abs(high - low) / 2
    )


def _rotated_rectangle(p: Params) -> list[str]:
    corners = np.hstack([p[:, :2] - p[:, 2:4], p[:, :2] + p[:, 2:4]])
    turns = _spelled(' transform="rotate(%s %s %s)"', p[:, 4], p[:, :2])
    return list(map(str.__add__, _rectangle(corners), turns))


def _rotated_ellipse(p: Params) -> list[str]:
    template = '<ellipse rx="%s" ry="%s" transform="translate(%s %s) rotate(%s)"'
    return _spelled(template, p[:, 2:4], p[:, :2], p[:, 4])


def stroke(p: Params) -> list[str]:
    return list(map(str.__add__, _path(p[:, :6], "Q"), _spelled(' stroke-width="%s"', p[:, 6])))


def use(prefix: str, p: Params) -> list[str]:
    template = f'<use xlink:href="#{prefix}-%s" transform="translate(%s %s) rotate(%s) scale(%s)"'
    return _spelled(template, p[:, 4], p[:, :2], p[:, 3], p[:, 2])


def definition(name: str, figure: Figure) -> str:
    if figure.png is None:
        return f'<path id="{name}" d="{figure.outline}"/>'
    height, width = figure.mask.shape
    box = f'x="{plain(-width / 2)}" y="{plain(-height / 2)}" width="{width}" height="{height}"'
    source = "data:image/png;base64," + base64.b64encode(figure.png).decode()
    return (
        f'<mask id="{name}m"><image {box} xlink:href="{source}"/></mask><g id="{name}" '
        f'transform="scale({1 / max(width, height):.7g})"><rect {box} mask="url(#{name}m)"/></g>'
    )


GEOMETRY: dict[str, Geometry] = {
    "triangle": _path,
    "quad": _path,
    "rectangle": _rectangle,
    "ellipse": _ellipse,
    "circle": partial(_spelled, '<circle cx="%s" cy="%s" r="%s"'),
    "rotated-rectangle": _rotated_rectangle,
    "rotated-ellipse": _rotated_ellipse,
    "stroke": stroke,
    "crayon": stroke,
}
