"""SVG 1.1, with one element for each command, and nothing that a renderer does not need."""

import json
import re
import urllib.parse
import zlib
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases import descriptor as bases
from strokewise.commands.table import CommandTable
from strokewise.formats import svg_frame, svg_shapes
from strokewise.formats.svg_frame import Blur, blur_pixels
from strokewise.support.errors import OptionError
from strokewise.support.numbers import TERSE, filled, in_order, terse

if TYPE_CHECKING:
    from strokewise.drawing import Drawing

# Levels that are multiples of this have one hex digit.
SHORT_COLOR_STEP = 17
XLINK = ' xmlns:xlink="http://www.w3.org/1999/xlink"'
PEN = ' fill="none" stroke-linecap="round" stroke-linejoin="round"'


def require_svg_blend(blend: str) -> None:
    if blend != "over":
        raise OptionError(
            "SVG cannot express blend 'add', whose commands may subtract colour; "
            "save JSON or a raster image"
        )


def to_svg(drawing: "Drawing", blur: Blur = 0) -> str:
    require_svg_blend(drawing.blend)
    table, unit = _on_its_lattice(drawing)
    # Ids come from the figures, so no user's text gets in, and SVGs in one page cannot clash.
    prefixes = {
        marks.name: f"b{zlib.crc32(json.dumps([marks.name, marks.to_json()]).encode()):x}"
        for marks in drawing.bases
    }
    geometries = svg_shapes.GEOMETRY | {n: partial(svg_shapes.use, p) for n, p in prefixes.items()}
    groups = [(geometries[basis.name], rows, params) for basis, rows, params in table.by_basis()]
    paints = {"stroke" if geometry is svg_shapes.stroke else "fill" for geometry, _, _ in groups}

    # What all the commands share is written once, on the element around them.
    sharing = len(paints) == 1 and len(drawing) > 1
    one_color = sharing and bool((table.colors == table.colors[0]).all())
    one_alpha = sharing and bool((table.alphas == table.alphas[0]).all())
    shared = (
        "".join(_paints(min(paints), table.take(slice(1)), one_color, one_alpha)) if sharing else ""
    )
    small = _is_for_size(table)
    elements = []
    for geometry, rows, params in groups:
        paint = "stroke" if geometry is svg_shapes.stroke else "fill"
        own = _paints(paint, table.take(rows), not one_color, not one_alpha)
        elements.append((rows, filled("%s%s/>", [geometry(params), own])))
    body = in_order(len(drawing), elements)

    width, height = terse(drawing.width / unit), terse(drawing.height / unit)
    ground = []
    if drawing.background:
        (color,) = _hex(np.array([drawing.background], np.uint8))
        shape = (
            f'path d="M0 0H{width}V{height}H0"'
            if small
            else f'rect width="{width}" height="{height}"'
        )
        ground = [f'<{shape} fill="#{color}"/>']
    spread = blur_pixels(blur, (drawing.width, drawing.height)) / unit
    if not body:
        content = ground
    elif spread:
        frame = svg_frame.blurred(width, height, spread, bool(ground))
        shapes = [*ground, *(_group(shared, body) if shared else body)]
        content = [frame.definition, *_group(frame.attribute, shapes)]
    else:
        frame = svg_frame.clip(width, height)
        content = [frame.definition, *ground, *_group(frame.attribute + shared, body)]

    definitions = _definitions(table, prefixes)
    # It fills a box of another shape as a photo would, unless there are no bytes to spare for that.
    root = "" if small else ' preserveAspectRatio="none"'
    root += XLINK * bool(definitions) + PEN * ("stroke" in paints)
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'width="{drawing.width}" height="{drawing.height}" '
        f'viewBox="0 0 {width} {height}"{root}>'
    )
    newline = "" if small else "\n"
    return newline.join([opening, *definitions, *content, "</svg>", ""])


def _group(attributes: str, elements: list[str]) -> list[str]:
    return [f"<g{attributes}>", *elements, "</g>"]


def to_data_uri(drawing: "Drawing", blur: Blur = 0) -> str:
    """For use between double quotes, in HTML or CSS. It has no spaces, which end it in `srcset`."""
    text = to_svg(drawing, blur).replace("\n", "").replace('"', "'")
    text = re.sub(r"(?<=\d) (?=[-.\d])", ",", text)  # Between numbers, a comma needs no escape.
    return "data:image/svg+xml," + urllib.parse.quote(text, safe="/:=;,'()+")


def _is_for_size(table: CommandTable) -> bool:
    """A drawing that was fitted to a budget shows it by its lattice and its short colours."""
    return (
        len(table.bases) > 0
        and not (table.colors % SHORT_COLOR_STEP).any()
        and not (table.params % 0.25).any()
    )


def _on_its_lattice(drawing: "Drawing") -> tuple[CommandTable, int]:
    """Where all coordinates share a factor, the view box takes it, and they lose a digit."""
    table = drawing.table
    if len(drawing) < 4 or (table.params % 1).any():
        return table, 1
    lengths = np.isin(bases.kinds_of(table.bases), list("xyrw"))
    factor = int(np.gcd.reduce(table.params[lengths].astype(np.int64)))
    unit = int(np.gcd(factor, 10**5)) if factor else 1  # So that the view box has few decimals.
    return table._replace(params=np.where(lengths, table.params / unit, table.params)), unit


def _hex(colors: NDArray[Any]) -> list[str]:
    texts = colors.tobytes().hex(" ", 3).split()
    for row in np.flatnonzero(~(colors % SHORT_COLOR_STEP).any(axis=1)).tolist():
        texts[row] = texts[row][::2]
    return texts


def _paints(paint: str, table: CommandTable, colors: bool, alphas: bool) -> list[str]:
    template = f' {paint}="#%s"' * colors + f' {paint}-opacity="%s"' * alphas
    if not template:
        return [""] * len(table.bases)
    columns = [_hex(table.colors)] * colors + TERSE.columns(table.alphas[:, None]) * alphas
    return "\n".join(filled(template, columns)).replace(f' {paint}-opacity="1"', "").split("\n")


def _definitions(table: CommandTable, prefixes: dict[str, str]) -> list[str]:
    definitions = [
        svg_shapes.definition(f"{prefixes[marks.name]}-{index}", marks.figures[index])
        for number, marks in enumerate(table.marks, len(bases.BY_NUMBER))
        for index in np.unique(table.params[table.bases == number, 4]).astype(int)
    ]
    return ["<defs>", *definitions, "</defs>"] if definitions else []
