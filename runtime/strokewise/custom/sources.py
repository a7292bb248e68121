"""Reads variants from a user's files: a stamp, an SVG or a font. Only geometry is taken."""

import io
import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from strokewise.bases.variants import Variant
from strokewise.images.reading import read_target
from strokewise.support.files import check_file_size
from strokewise.support.limits import MAX_CROSSINGS, MAX_SEGMENTS, MAX_SVG_BYTES
from strokewise.support.numbers import plain
from strokewise.support.pixels import scaled

# A stamp is kept at this side at most. It is in every drawing and SVG that uses it.
STAMP_SIDE = 256
# Paths are combined at this size, where the path library's tolerances are negligible.
WORKING_SIDE = 1000
# What a scanner or JPEG leaves in the paper around a dark mark.
PAPER_LEVELS = 12


def stamp_variant(data: bytes) -> Variant:
    """From its alpha, or from its darkness where it is opaque."""
    target = read_target(data, matte=None)
    if target.transparent:
        mask = Image.fromarray(target.pixels[..., 3])
    else:
        darkness = 255 - np.asarray(Image.fromarray(target.pixels).convert("L"))
        mask = Image.fromarray(darkness * (darkness > PAPER_LEVELS))
    if (box := mask.getbbox()) is None:
        raise ValueError("it has no mark: it is all transparent, or all white")
    mask = mask.crop(box)
    mask = mask.resize(scaled(mask.size, min(1, STAMP_SIDE / max(mask.size))), Image.Resampling.BOX)
    return Variant.from_mask(np.asarray(mask))


def svg_variant(data: bytes) -> Variant:
    """The union of all that the SVG fills or strokes."""
    import pathops
    import svgelements

    check_file_size(len(data), MAX_SVG_BYTES)
    shapes = [
        element
        for element in svgelements.SVG.parse(io.BytesIO(data), reify=False).elements()
        if isinstance(element, svgelements.Shape) and element.values.get("visibility") != "hidden"
    ]
    boxes = [box for shape in shapes if (box := shape.bbox(with_stroke=True))]
    side = np.ptp(np.reshape(boxes, (-1, 2)), axis=0).max() if boxes else 0
    scale = WORKING_SIDE / max(side, 1e-9)
    parts = [part for shape in shapes for part in _painted_parts(shape, scale)]
    _check_tangle(parts)
    # In pairs, and then pairs of those. One at a time, each would cost as much as all before it.
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        united = [pathops.op(*pair, pathops.PathOp.UNION) for pair in pairs]
        parts = united + parts[2 * len(united) :]
    return _centred(parts[0] if parts else pathops.Path())


def _check_tangle(paths: list[Any]) -> None:
    """Uniting outlines takes about the square of their segments, and of their crossings."""
    import pathops

    chords, first, last = [], 0j, 0j
    for verb, points in itertools.chain.from_iterable(paths):
        end = complex(*points[-1]) if points else first
        if verb == pathops.PathVerb.MOVE:
            first = end
        elif end != last:
            chords.append((last, end - last))
        last = end
    advice = "simplify it, or export it as a PNG, which makes a stamp"
    if len(chords) > MAX_SEGMENTS:
        raise ValueError(f"its outlines have over {MAX_SEGMENTS:,} segments; {advice}")
    starts, steps = np.reshape(chords, (-1, 2)).T
    crossings = 0
    for index, (start, step) in enumerate(chords):
        # The earlier chords, where this one runs from 0 to 1.
        origin, run = (starts[:index] - start) / step, steps[:index] / step
        across = origin.imag * (origin.imag + run.imag) < -1e-9
        where = origin[across].real - origin[across].imag * run[across].real / run[across].imag
        crossings += int(np.count_nonzero((where > 0) & (where < 1)))
        if crossings > MAX_CROSSINGS:
            raise ValueError(f"its outlines cross over {MAX_CROSSINGS:,} times; {advice}")


def _painted_parts(shape: Any, scale: float) -> Iterator[Any]:
    import pathops
    import svgelements

    path = _to_path(abs(svgelements.Path(shape) * svgelements.Matrix.scale(scale)))
    if shape.fill is not None and shape.fill.value is not None and shape.fill.alpha:
        filled = pathops.Path(path)
        if shape.values.get("fill-rule") == "evenodd":
            filled.fillType = pathops.FillType.EVEN_ODD
        yield filled
    if shape.stroke is not None and shape.stroke.value is not None and shape.stroke.alpha:
        cap, join = (shape.values.get(f"stroke-line{name}", "").upper() for name in ("cap", "join"))
        path.stroke(
            shape.implicit_stroke_width * scale,
            getattr(pathops.LineCap, f"{cap}_CAP", pathops.LineCap.BUTT_CAP),
            getattr(pathops.LineJoin, f"{join}_JOIN", pathops.LineJoin.MITER_JOIN),
            4,
        )
        path.convertConicsToQuads()
        yield path


def _to_path(parsed: Any) -> Any:
    import pathops
    import svgelements

    path = pathops.Path()
    parsed.approximate_arcs_with_cubics()
    for segment in parsed:
        if isinstance(segment, svgelements.Move):
            path.moveTo(*segment.end)
        elif isinstance(segment, svgelements.Close):
            path.close()
        elif isinstance(segment, svgelements.QuadraticBezier):
            path.quadTo(*segment.control, *segment.end)
        elif isinstance(segment, svgelements.CubicBezier):
            path.cubicTo(*segment.control1, *segment.control2, *segment.end)
        else:
            path.lineTo(*segment.end)
    return path


def path_variant(path_data: str, label: Any) -> Variant:
    """From SVG path data in the unit square, which is kept as the variant's frame."""
    import svgelements

    path = _to_path(abs(svgelements.Path(path_data) * svgelements.Matrix.scale(WORKING_SIDE)))
    return _variant(path, WORKING_SIDE / 2, WORKING_SIDE / 2, WORKING_SIDE, label)


def font_variants(data: bytes, characters: str) -> list[Variant]:
    import pathops
    from fontTools.ttLib import TTFont

    font = TTFont(io.BytesIO(data), fontNumber=0)
    glyphs, names, variants = font.getGlyphSet(), font.getBestCmap() or {}, []
    for character in dict.fromkeys("".join(characters.split())):
        if ord(character) not in names:
            raise ValueError(f"it has no glyph for {character!r}")
        path = pathops.Path()
        glyphs[names[ord(character)]].draw(path.getPen(glyphSet=glyphs))
        variants.append(_centred(path.transform(scaleY=-1), character))
    if not variants:
        raise ValueError("no characters were given")
    return variants


def _centred(path: Any, label: Any = None) -> Variant:
    x0, y0, x1, y1 = path.bounds
    return _variant(path, (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0), label)


def _variant(path: Any, x: float, y: float, side: float, label: Any) -> Variant:

    path.simplify(fix_winding=True)
    path.convertConicsToQuads()
    if not (side > 0 and path.area > 0):
        raise ValueError(f"{'it' if label is None else repr(label)} has no shape with any area")
    letters = {"MOVE": "M", "LINE": "L", "QUAD": "Q", "CUBIC": "C", "CLOSE": "Z"}
    outline = ""
    for verb, points in path:
        values = (value / side for px, py in points for value in (px - x, py - y))
        outline += letters[verb.name] + " ".join(plain(round(value, 4)) for value in values)
    return Variant.from_json({"outline": outline, "label": json.loads(json.dumps(label))})
