"""A plot as SVG for a plotter: only strokes, in millimetres, in a layer for each pen."""

import math

import numpy as np
from PIL import ImageColor

from strokewise.commands.display_list import DisplayList
from strokewise.formats import svg_frame
from strokewise.formats.sheets import Sheet
from strokewise.support.numbers import TERSE, in_order, terse
from strokewise.support.pixels import Color

INKSCAPE = ' xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape"'
STEPS_PER_NIB = 30


def is_plottable(drawing: DisplayList) -> bool:
    """A plot's JSON may have been edited."""
    if not drawing.plot or not all(basis.is_pen for basis in drawing.geometry.used()):
        return False
    widths = drawing.geometry.numbers[drawing.geometry.offsets[1:] - 1]
    return bool(
        (drawing.paints.alphas == 1).all() and (widths == widths[:1]).all() and widths.all()
    )


def to_plot_svg(drawing: DisplayList, sheet: Sheet) -> str:
    assert drawing.plot
    x, y, scale = sheet.placement
    nib = scale * float(drawing.geometry.numbers[-1]) if len(drawing) else 1
    decimals, groups = max(math.ceil(math.log10(STEPS_PER_NIB / nib)), 2), []
    for _, rows, params in drawing.geometry.by_basis():
        points = (params[:, :-1] * scale + np.tile([x, y], params.shape[1] // 2)).round(decimals)
        groups.append((rows, [" ".join(map(TERSE.__getitem__, row)) for row in points.tolist()]))
    layers: dict[Color, list[str]] = {pen: [] for pen in drawing.plot.pens}
    for color, data in zip(
        drawing.paints.colors.tolist(), in_order(len(drawing), groups), strict=True
    ):
        layers.setdefault(tuple(color), []).append(data)

    lines = [svg_frame.sheet_opening(sheet, INKSCAPE)]
    for number, (pen, paths) in enumerate(layers.items(), 1):
        # vpype and AxiDraw take a layer's number from the start of its name.
        lines.append(
            f'<g id="pen{number}" inkscape:groupmode="layer" inkscape:label="{number} {_name(pen)}"'
            f' stroke="#{bytes(pen).hex()}" stroke-width="{terse(round(nib, 4))}"'
            f"{svg_frame.PEN}{svg_frame.MULTIPLY}>"
        )
        darkens_itself = any(0 < level < 255 for level in pen)
        lines += [f'<path d="M{data}"{svg_frame.MULTIPLY * darkens_itself}/>' for data in paths]
        lines.append("</g>")
    return "\n".join([*lines, "</svg>", ""])


def _name(pen: Color) -> str:
    names = "cyan", "magenta", *ImageColor.colormap  # Not aqua and fuchsia.
    return next((name for name in names if ImageColor.getrgb(name) == pen), f"#{bytes(pen).hex()}")
