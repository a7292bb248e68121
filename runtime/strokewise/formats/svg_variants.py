"""Users' bases as SVG: a definition for each variant, and a use of one for each command."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.bases.variants import Variant
from strokewise.formats.stamps import traced_stamp
from strokewise.formats.svg_shapes import spelled, starts
from strokewise.support.numbers import plain, terse
from strokewise.support.threads import shared_pool


def uses(prefix: str, p: NDArray[Any]) -> list[str]:
    template = f'<use xlink:href="#{prefix}-%s" transform="translate(%s %s) rotate(%s) scale(%s)"'
    return spelled(template, p[:, 4], p[:, :2], p[:, 3], p[:, 2])


def definitions(
    prefix: str, basis: Descriptor, used: NDArray[np.int32], outlines: bool
) -> list[str]:
    def define(index: int) -> str:
        return _definition(f"{prefix}-{index}", basis.variants[index], outlines)

    return list((shared_pool().map if outlines else map)(define, np.unique(used).tolist()))


def _definition(name: str, variant: Variant, outlines: bool) -> str:
    if variant.png is None:
        return f'<path id="{name}" d="{variant.outline}"/>'
    height, width = variant.mask.shape
    scale = f"scale({1 / max(width, height):.7g})"
    if outlines:
        corner = f"translate({plain(-width / 2)} {plain(-height / 2)})"
        layers = "".join(_layers(variant))
        return f'<g id="{name}" transform="{scale} {corner}">{layers}</g>'
    box = f'x="{plain(-width / 2)}" y="{plain(-height / 2)}" width="{width}" height="{height}"'
    source = "data:image/png;base64," + base64.b64encode(variant.png).decode()
    return (
        f'<mask id="{name}m"><image {box} xlink:href="{source}"/></mask><g id="{name}" '
        f'transform="{scale}"><rect {box} mask="url(#{name}m)"/></g>'
    )


def _layers(variant: Variant) -> Iterator[str]:
    for opacity, shapes in traced_stamp(variant):
        elements = (f"{each}/>" for b, _, params in shapes.by_basis() for each in starts(b, params))
        yield f'<g fill-opacity="{terse(round(opacity, 3))}">{"".join(elements)}</g>'
