"""SVG 1.1, with one element for each command, and nothing that a renderer does not need."""

import json
import re
import urllib.parse
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.commands.display_list import DisplayList
from strokewise.commands.pens import has_pens
from strokewise.commands.quantisation import SHORT_COLOR_STEP
from strokewise.commands.table import Geometry, Paints
from strokewise.formats import fades, svg_frame, svg_paths, svg_shapes, svg_variants
from strokewise.formats.sheets import on_sheet
from strokewise.formats.svg_frame import MULTIPLY, PEN, Blur, blur_pixels
from strokewise.formats.svg_plot import is_plottable, to_plot_svg
from strokewise.support.errors import OptionError
from strokewise.support.numbers import TERSE, filled, in_order, terse
from strokewise.support.pages import Page

XLINK = ' xmlns:xlink="http://www.w3.org/1999/xlink"'


def require_over(blend: str, name: str = "SVG") -> None:
    if blend != "over":
        raise OptionError(
            f"{name} cannot express blend 'add', whose commands may subtract colour; "
            "save JSON or a raster image"
        )


def to_svg(
    drawing: DisplayList, blur: Blur = 0, outlines: bool = False, page: Page | None = None
) -> str:
    require_over(drawing.blend)
    spread = blur_pixels(blur, drawing.size)
    drawing, sheet = on_sheet(drawing, page)
    if sheet and is_plottable(drawing) and not spread:
        return to_plot_svg(drawing, sheet)
    geometry, unit = _in_largest_unit(drawing.geometry)
    colors, alphas = drawing.paints
    # Ids come from the variants, so no user's text gets in, and SVGs in one page cannot clash.
    ids = {
        basis.name: f"b{zlib.crc32(json.dumps([basis.name, basis.to_json()]).encode(), outlines):x}"
        for basis in drawing.bases
    }
    groups = list(geometry.by_basis())
    paints = {svg_shapes.paint_of(basis) for basis, _, _ in groups}

    # What all the commands share is written once, on the element around them.
    sharing = len(paints) == 1 and len(drawing) > 1
    one_color = sharing and bool((colors == colors[0]).all())
    layered = [b for b in drawing.bases if outlines and any(v.png for v in b.variants)]
    one_alpha = sharing and not layered and bool((alphas == alphas[0]).all())
    first = drawing.paints.take(slice(1))
    shared = "".join(_paints(min(paints), first, one_color, one_alpha)) if sharing else ""
    small = drawing.quantisation.is_coarse and len(drawing) > 0
    elements, definitions, gradients = [], [], {}
    for basis, rows, params in groups:
        paint, own = svg_shapes.paint_of(basis), drawing.paints.take(rows)
        ends = _paints(paint, own, not one_color, not one_alpha)
        if basis.is_own:
            name, used = ids[basis.name], geometry.variants[rows]
            starts = svg_variants.uses(name, params)
            definitions += svg_variants.definitions(name, basis, used, outlines)
        else:
            starts = svg_shapes.starts(basis, params)
        if basis.is_pen:
            ends = [end + MULTIPLY for end in ends]
        if basis.is_path or basis.is_soft:
            find = fades.svg_gradients if basis.is_soft else svg_paths.gradients
            for row, (name, gradient) in find(params, own.colors).items():
                ends[row] = f' fill="url(#{name})"' + re.sub(r' fill="#\w+"', "", ends[row])
                gradients[name] = gradient
        if basis in layered:  # A traced stamp's layers overlap, so they must fade as a group.
            ends = [end.replace("fill-opacity", "opacity") for end in ends]
            elements.append((rows, filled("<g%s>%s/></g>", [ends, starts])))
        else:
            elements.append((rows, filled("%s%s/>", [starts, ends])))
    body = in_order(len(drawing), elements)

    width, height = terse(drawing.width / unit), terse(drawing.height / unit)
    backdrop = []
    if drawing.background:
        (color,) = _hex(np.array([drawing.background], np.uint8))
        path, rect = f'path d="M0 0H{width}V{height}H0"', f'rect width="{width}" height="{height}"'
        backdrop = [f'<{path if small else rect} fill="#{color}"/>']
    if not body:
        content = backdrop
    elif spread or has_pens(geometry):  # Either must reach the backdrop.
        frame = svg_frame.clip(width, height)
        if spread:
            frame = svg_frame.blurred(width, height, spread / unit, bool(backdrop))
        shapes = [*backdrop, *(_group(shared, body) if shared else body)]
        content = [frame.definition, *_group(frame.attribute, shapes)]
    else:
        frame = svg_frame.clip(width, height)
        content = [frame.definition, *backdrop, *_group(frame.attribute + shared, body)]

    has_links, definitions = bool(definitions), [*definitions, *gradients.values()]
    definitions = ["<defs>", *definitions, "</defs>"] if definitions else []
    root = XLINK * has_links + PEN * ("stroke" in paints)
    if sheet:
        x, y, scale = sheet.placement
        content = _group(
            f' transform="translate({terse(x)} {terse(y)}) scale({scale * unit:.8g})"', content
        )
        opening = svg_frame.sheet_opening(sheet, root)
    else:
        # It fills a box of another shape as a photo would, unless no bytes can be spared for that.
        root = ' preserveAspectRatio="none"' * (not small) + root
        opening = svg_frame.opening(str(drawing.width), str(drawing.height), (width, height), root)
    newline = "" if small else "\n"
    return newline.join([opening, *definitions, *content, "</svg>", ""])


def _group(attributes: str, elements: list[str]) -> list[str]:
    return [f"<g{attributes}>", *elements, "</g>"]


def as_data_uri(svg: str) -> str:
    """For use between double quotes, in HTML or CSS. It has no spaces, which end it in `srcset`."""
    text = svg.replace("\n", "").replace('"', "'")
    text = re.sub(r"(?<=\d) (?=[-.\d])", ",", text)  # Between numbers, a comma needs no escape.
    return "data:image/svg+xml," + urllib.parse.quote(text, safe="/:=;,'()+")


def _in_largest_unit(geometry: Geometry) -> tuple[Geometry, int]:
    """Where all coordinates share a factor, the view box takes it, and they lose a digit."""
    numbers = geometry.numbers
    if len(geometry.indices) < 4 or (numbers % 1).any():
        return geometry, 1
    lengths = np.isin(geometry.kinds(), list(b"xyrw"))
    factor = int(np.gcd.reduce(numbers[lengths].astype(np.int64)))
    unit = int(np.gcd(factor, 10**5)) if factor else 1  # So that the view box has few decimals.
    return geometry._replace(numbers=np.where(lengths, numbers / unit, numbers)), unit


def _hex(colors: NDArray[Any]) -> list[str]:
    texts = colors.tobytes().hex(" ", 3).split()
    for row in np.flatnonzero(~(colors % SHORT_COLOR_STEP).any(axis=1)).tolist():
        texts[row] = texts[row][::2]
    return texts


def _paints(paint: str, paints: Paints, colors: bool, alphas: bool) -> list[str]:
    template = f' {paint}="#%s"' * colors + f' {paint}-opacity="%s"' * alphas
    if not template:
        return [""] * len(paints.alphas)
    columns = [_hex(paints.colors)] * colors + TERSE.columns(paints.alphas[:, None]) * alphas
    return "\n".join(filled(template, columns)).replace(f' {paint}-opacity="1"', "").split("\n")
