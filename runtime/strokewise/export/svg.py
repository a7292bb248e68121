"""SVG, with one element for each command."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from strokewise import bases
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
    stroked = any(
        _GEOMETRY[bases.BY_NUMBER[n].name] is _stroke for n in set(drawing.table.bases.tolist())
    )
    pen = ' fill="none" stroke-linecap="round" stroke-linejoin="round"' if stroked else ""
    # Without preserveAspectRatio, a box of another shape would show what overhangs the canvas.
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
        f'viewBox="0 0 {drawing.width} {drawing.height}" preserveAspectRatio="none"{pen}>'
    ]
    if drawing.background:
        lines.append(f'<rect {size} fill="#{bytes(drawing.background).hex()}"/>')
    for basis, params, color, alpha in drawing:
        geometry = _GEOMETRY[basis]
        paint = "stroke" if geometry is _stroke else "fill"
        opacity = "" if alpha == 1 else f' {paint}-opacity="{plain(alpha)}"'
        lines.append(f'<{geometry(*params)} {paint}="#{bytes(color).hex()}"{opacity}/>')
    return "\n".join([*lines, "</svg>\n"])
