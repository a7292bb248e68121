"""SVG, with one element for each command."""

import base64
import json
import zlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from strokewise.custom.figures import Figure
from strokewise.errors import OptionError
from strokewise.export.numbers import plain

if TYPE_CHECKING:
    from strokewise.drawing import Drawing


def _number(value: float) -> str:
    return plain(round(value, 6))  # Hides the noise of the arithmetic below.


def _element(tag: str, **attributes: float) -> str:
    return tag + "".join(f' {name}="{_number(value)}"' for name, value in attributes.items())


def _polygon(*corners: float) -> str:
    return f'polygon points="{" ".join(map(plain, corners))}"'


def _rectangle(x0: float, y0: float, x1: float, y1: float) -> str:
    return _element("rect", x=min(x0, x1), y=min(y0, y1), width=abs(x1 - x0), height=abs(y1 - y0))


def _ellipse(x0: float, y0: float, x1: float, y1: float) -> str:
    rx, ry = abs(x1 - x0) / 2, abs(y1 - y0) / 2
    return _element("ellipse", cx=(x0 + x1) / 2, cy=(y0 + y1) / 2, rx=rx, ry=ry)


def _circle(cx: float, cy: float, r: float) -> str:
    return _element("circle", cx=cx, cy=cy, r=r)


def _rotated(upright: Callable[..., str]) -> Callable[..., str]:
    def element(cx: float, cy: float, rx: float, ry: float, degrees: float) -> str:
        turn = f"rotate({plain(degrees)} {plain(cx)} {plain(cy)})"
        return f'{upright(cx - rx, cy - ry, cx + rx, cy + ry)} transform="{turn}"'

    return element


def _stroke(*params: float) -> str:
    x0, y0, *others, width = map(plain, params)
    return f'path d="M{x0} {y0}Q{" ".join(others)}" stroke-width="{width}"'


def _use(prefix: str, cx: float, cy: float, size: float, degrees: float, variant: float) -> str:
    placing = f"translate({plain(cx)} {plain(cy)}) rotate({plain(degrees)}) scale({plain(size)})"
    return f'use href="#{prefix}-{variant:.0f}" transform="{placing}"'


def _definition(name: str, figure: Figure) -> str:
    if figure.png is None:
        return f'<path id="{name}" d="{figure.outline}"/>'
    height, width = figure.mask.shape
    box = f'x="{plain(-width / 2)}" y="{plain(-height / 2)}" width="{width}" height="{height}"'
    source = "data:image/png;base64," + base64.b64encode(figure.png).decode()
    return (
        f'<mask id="{name}m"><image {box} href="{source}"/></mask><g id="{name}" '
        f'transform="scale({1 / max(width, height):.7g})"><rect {box} mask="url(#{name}m)"/></g>'
    )


_GEOMETRY: dict[str, Callable[..., str]] = {
    "triangle": _polygon,
    "quad": _polygon,
    "rectangle": _rectangle,
    "ellipse": _ellipse,
    "circle": _circle,
    "rotated-rectangle": _rotated(_rectangle),
    "rotated-ellipse": _rotated(_ellipse),
    "stroke": _stroke,
    "crayon": _stroke,
}


def require_svg_blend(blend: str) -> None:
    if blend != "over":
        raise OptionError(
            "SVG cannot express blend 'add', whose commands may subtract colour; "
            "save JSON or a raster image"
        )


def to_svg(drawing: "Drawing") -> str:
    require_svg_blend(drawing.blend)
    size = f'width="{drawing.width}" height="{drawing.height}"'
    commands = list(drawing)
    stroked = any(_GEOMETRY.get(command.basis) is _stroke for command in commands)
    pen = ' fill="none" stroke-linecap="round" stroke-linejoin="round"' if stroked else ""
    # Ids come from the figures, so no user's text gets in, and SVGs in one page cannot clash.
    prefixes = {
        marks: f"b{zlib.crc32(json.dumps([marks.name, marks.to_json()]).encode()):x}"
        for marks in drawing.bases
    }
    # Without preserveAspectRatio, a box of another shape would show what overhangs the canvas.
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
        f'viewBox="0 0 {drawing.width} {drawing.height}" preserveAspectRatio="none"{pen}>'
    ]
    geometries = _GEOMETRY | {m.name: partial(_use, prefix) for m, prefix in prefixes.items()}
    if prefixes:
        used = {(command.basis, command.params[-1]) for command in commands}
        definitions = (
            _definition(f"{prefix}-{index}", figure)
            for marks, prefix in prefixes.items()
            for index, figure in enumerate(marks.figures)
            if (marks.name, index) in used
        )
        lines += ["<defs>", *definitions, "</defs>"]
    if drawing.background:
        lines.append(f'<rect {size} fill="#{bytes(drawing.background).hex()}"/>')
    for basis, params, color, alpha in commands:
        geometry = geometries[basis]
        paint = "stroke" if geometry is _stroke else "fill"
        opacity = "" if alpha == 1 else f' {paint}-opacity="{plain(alpha)}"'
        lines.append(f'<{geometry(*params)} {paint}="#{bytes(color).hex()}"{opacity}/>')
    return "\n".join([*lines, "</svg>\n"])
