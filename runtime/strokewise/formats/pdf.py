"""PDF of one page, with only vectors. It blends in RGB, as we do."""

import io
import itertools
import zlib
from typing import Any

import numpy as np
import pydyf
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.bases.variants import Variant
from strokewise.commands.display_list import DisplayList
from strokewise.commands.paths import gradients
from strokewise.commands.table import Geometry, Paints
from strokewise.formats import fades, pdf_paths
from strokewise.formats.pdf_paths import Params, spelled
from strokewise.formats.sheets import Sheet, on_sheet
from strokewise.formats.stamps import traced_stamp
from strokewise.formats.svg import require_over
from strokewise.support.limits import MAX_PAGE_MM
from strokewise.support.numbers import filled, in_order
from strokewise.support.pages import Page, Placement
from strokewise.support.threads import shared_pool

POINTS_PER_MM, MM_PER_PIXEL = 72 / 25.4, 25.4 / 96  # The second is SVG's.
ALPHA_STEPS = 1000
SPARE_LEVEL = 0.3 / 255  # Some readers round down to a level, and others to the nearest.
LEAST_FADE = 0.002  # The stops of a gradient must rise.
_FORM: dict[str, Any] = {"Type": "/XObject", "Subtype": "/Form", "Resources": "<<>>"}


def to_pdf(drawing: DisplayList, page: Page | None = None) -> bytes:
    require_over(drawing.blend, "PDF")
    drawing, sheet = on_sheet(drawing, page)
    if sheet is None:
        scale = min(MM_PER_PIXEL, MAX_PAGE_MM / max(drawing.size))
        sheet = Sheet(scale * drawing.width, scale * drawing.height, 0, Placement(0, 0, scale))
    document, (x, y, scale) = _Document(), sheet.placement
    matrix = POINTS_PER_MM * np.array([scale, 0, 0, -scale, x, sheet.height - y])
    canvas = f"0 0 {drawing.width} {drawing.height} re"
    content = [*spelled("%s " * 6 + "cm 1 J 1 j", matrix[None], 8), f"{canvas} W n"]
    if drawing.background and not drawing.plot:
        content += [*_colors(np.array([drawing.background]), "rg"), f"{canvas} f"]
    return document.finish([*content, *document.commands(drawing.geometry, drawing.paints)], sheet)


def _colors(colors: NDArray[Any], operator: str) -> list[str]:
    return spelled(f"%s %s %s {operator} ", np.minimum(colors / 255 + SPARE_LEVEL, 1), 4)


def _numbers(values: Any) -> Any:
    return pydyf.Array(spelled("%s", np.reshape(values, (-1, 1))))


def _ramp(first: Any, last: Any) -> Any:
    line = {"FunctionType": 2, "Domain": "[0 1]", "N": 1}
    return pydyf.Dictionary(line | {"C0": _numbers(first), "C1": _numbers(last)})


def _placed(forms: NDArray[Any], poses: Params) -> list[str]:
    """A pose is cx, cy, the scales across and down, and degrees."""
    turn = np.exp(1j * np.radians(poses[:, 4]))
    across, down = poses[:, 2] * turn, poses[:, 3] * turn * 1j
    matrices = np.c_[across.real, across.imag, down.real, down.imag, poses[:, :2]]
    return filled("q %s /%s Do Q", [spelled("%s " * 6 + "cm", matrices), forms])


class _Document:
    def __init__(self) -> None:
        self._file = pydyf.PDF()
        self._named = {kind: pydyf.Dictionary() for kind in ("ExtGState", "XObject", "Shading")}

    def commands(self, geometry: Geometry, paints: Paints) -> list[str]:
        groups = []
        for basis, rows, params in geometry.by_basis():
            colors, alphas = paints.take(rows)
            is_stroke = basis.verbs.endswith("W")
            if basis.is_own:
                shapes = self._uses(basis, params)
            elif basis.is_soft:
                shapes = self._soft_ellipses(params)
            else:
                ends = np.full(len(rows), "S" if is_stroke else "f", object)
                if is_stroke:
                    ends[params[:, -1] == 0] = "n"  # PDF would draw the thinnest line that it can.
                shapes = filled("%s%s", [pdf_paths.paths(basis, params), ends])
            for row, (line, last) in gradients(params, colors).items() if basis.is_path else ():
                shapes[row] = (
                    f"q {shapes[row][:-1]}W n /{self._shading(line, colors[row], last)} sh Q"
                )
            states = (
                self._states(alphas, basis.is_pen),
                _colors(colors, "RG" if is_stroke else "rg"),
            )
            groups.append((rows, filled("%s%s%s", [*states, shapes])))
        return in_order(len(geometry.indices), groups)

    def finish(self, content: list[str], sheet: Sheet) -> bytes:
        whole = POINTS_PER_MM * np.array([0, 0, sheet.width, sheet.height])
        trimmed = whole + POINTS_PER_MM * sheet.bleed * np.array([1, 1, -1, -1])
        page = {
            "Type": "/Page",
            "Parent": self._file.pages.reference,
            "MediaBox": _numbers(whole),
            "BleedBox": _numbers(whole),
            "TrimBox": _numbers(trimmed),
            "Group": pydyf.Dictionary({"S": "/Transparency", "CS": "/DeviceRGB"}),
            "Resources": pydyf.Dictionary(self._named),
            "Contents": self._stream(content, {}),
        }
        self._file.add_page(pydyf.Dictionary(page))
        self._file.write(data := io.BytesIO())
        return data.getvalue()

    def _add(self, item: Any) -> Any:
        self._file.add_object(item)
        return item.reference

    def _stream(self, content: list[str], entries: dict[str, Any]) -> Any:
        # pydyf's own level of compression takes five times as long.
        data = zlib.compress("\n".join(content).encode(), 2)
        return self._add(pydyf.Stream([data], entries | {"Filter": "/FlateDecode"}))

    def _name(self, kind: str, item: Any) -> str:
        self._named[kind][name := f"{kind[0]}{len(self._named[kind])}"] = item
        return name

    def _states(self, alphas: NDArray[np.float64], multiplies: bool) -> list[str]:
        steps, letter = np.rint(alphas * ALPHA_STEPS).astype(int).tolist(), "am"[multiplies]
        for step in sorted(set(steps)):
            alpha, blend = step / ALPHA_STEPS, "/Multiply" if multiplies else "/Normal"
            state = pydyf.Dictionary({"ca": alpha, "CA": alpha, "BM": blend})
            self._named["ExtGState"][f"{letter}{step}"] = state
        return [f"/{letter}{step} gs " for step in steps]

    def _shading(self, line: list[float], first: NDArray[Any], last: NDArray[Any]) -> str:
        shading = {"ShadingType": 2, "ColorSpace": "/DeviceRGB", "Extend": "[true true]"}
        shading |= {"Coords": _numbers(line), "Function": _ramp(first / 255, last / 255)}
        return self._name("Shading", self._add(pydyf.Dictionary(shading)))

    def _uses(self, basis: Descriptor, params: Params) -> list[str]:
        used, places = np.unique(params[:, 4].astype(int), return_inverse=True)
        variants = [basis.variants[index] for index in used.tolist()]
        list(shared_pool().map(traced_stamp, [variant for variant in variants if variant.png]))
        names = np.array(list(map(self._form, variants)), object)[places]
        return _placed(names, params[:, [0, 1, 2, 2, 3]])

    def _soft_ellipses(self, params: Params) -> list[str]:
        used, places = np.unique(params[:, 5], return_inverse=True)
        return _placed(np.array(list(map(self._fade, used.tolist())), object)[places], params)

    def _fade(self, softness: float) -> str:
        """The form of a soft ellipse whose radii are 1."""
        offsets, coverages = zip((0, 1), *fades.stops(max(softness, LEAST_FADE)), strict=True)
        lines = (_ramp(*pair) for pair in itertools.pairwise(coverages))
        ramp = {"FunctionType": 3, "Domain": "[0 1]", "Functions": pydyf.Array(lines)}
        ramp["Bounds"] = spelled(f"[{'%s ' * (len(offsets) - 2)}]", np.array([offsets[1:-1]]), 4)[0]
        ramp["Encode"] = _numbers([0, 1] * (len(offsets) - 1))
        shading = {"ShadingType": 3, "ColorSpace": "/DeviceGray", "Coords": "[0 0 0 0 0 1]"}
        shading["Function"] = pydyf.Dictionary(ramp)
        resources = {"Shading": pydyf.Dictionary({"s": pydyf.Dictionary(shading)})}
        return self._masked(["/s sh"], resources, (-1, -1, 1, 1), {})

    def _form(self, variant: Variant) -> str:
        """It takes the colour and the alpha that it is drawn with."""
        if variant.outline is not None:
            content = [pdf_paths.outline(variant.outline) + "f"]
            return self._name("XObject", self._stream(content, _FORM | {"BBox": "[-4 -4 4 4]"}))
        # As a soft mask, since a reader's rounding in each layer would otherwise shift the colour.
        (height, width), layers = variant.mask.shape, ["1 g"]
        for opacity, shapes in traced_stamp(variant):
            paths = (pdf_paths.paths(basis, params) for basis, _, params in shapes.by_basis())
            layers += self._states(np.array([min(opacity + SPARE_LEVEL, 1)]), False)
            layers += (f"{path}f" for each in paths for path in each)
        matrix = np.array([[1, 0, 0, 1, -width / 2, -height / 2]]) / max(width, height)
        centred = {"Matrix": spelled(f"[{'%s ' * 6}]", matrix, 8)[0]}
        resources = {"ExtGState": self._named["ExtGState"]}
        return self._masked(layers, resources, (0, 0, width, height), centred)

    def _masked(
        self, mask: list[str], resources: dict[str, Any], box: tuple[int, ...], more: dict[str, Any]
    ) -> str:
        """A form that fills its box through a mask, which is drawn in grey."""
        form = _FORM | {"BBox": pydyf.Array(box), "Resources": pydyf.Dictionary(resources)}
        group = self._stream(mask, form | {"Group": "<</S/Transparency/CS/DeviceGray>>"})
        state = pydyf.Dictionary({"SMask": pydyf.Dictionary({"S": "/Luminosity", "G": group})})
        form["Resources"] = pydyf.Dictionary({"ExtGState": pydyf.Dictionary({"m": state})})
        left, top, right, bottom = box
        fill = f"/m gs {left} {top} {right - left} {bottom - top} re f"
        return self._name("XObject", self._stream([fill], form | more))
