"""The inspector: one HTML file that plays a drawing and explains each command."""

import base64
import html
import json
import string
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from strokewise.backends import render
from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Geometry
from strokewise.formats.json_format import to_json
from strokewise.formats.raster import to_raster
from strokewise.images.reading import ImageSource
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.errors import OptionError
from strokewise.support.pixels import scaled

# The page draws at this size, and errors are measured at it at most.
LONG_SIDE = 1024


def to_html(
    drawing: DisplayList,
    image: ImageSource | None = None,
    include_original: bool = False,
    title: str = "Drawing",
) -> str:
    """The inspector. `image` gives the errors, and is in the page only if that is asked for."""
    if include_original and image is None:
        raise OptionError("the inspector cannot include the original without the image")
    size = drawing.size
    source = render.picture(drawing, min(1, LONG_SIDE / max(size))) if image is None else image
    target = render.original(drawing, source, LONG_SIDE)
    details: dict[str, Any] = {
        "size": scaled(size, LONG_SIDE / max(size)),
        "boxes": kernels.bounds(drawing.geometry.native).astype(float).round(1).tolist(),
        **_paths(drawing.geometry),
        "errors": render.running_errors(drawing, target).round(5).tolist(),
        "againstOriginal": image is not None,
        "original": _data_uri(target) if include_original else None,
    }
    data = f'{{"drawing": {to_json(drawing)}, "details": {json.dumps(details)}}}'
    page = Path(__file__).with_name("inspector.html").read_text("utf-8")
    script = Path(__file__).with_name("inspector.js").read_text("utf-8")
    title = html.escape(title).encode("ascii", "xmlcharrefreplace").decode()
    # In JSON, "<" occurs only inside strings, so escaping it keeps users' text out of the markup.
    data = data.replace("<", "\\u003c")
    return string.Template(page).substitute(title=title, data=data, script=script)


def _paths(geometry: Geometry) -> dict[str, Any]:
    """Each basis's verbs, and the numbers of the commands for which they are not the `params`."""
    verbs, numbers = {}, dict[int, list[float]]()
    for basis, rows, params in geometry.by_basis():
        verbs[basis.name] = basis.verbs
        if not np.array_equal(path := basis.path(params), params):
            numbers |= zip(rows.tolist(), path.round(6).tolist(), strict=True)
    return {"verbs": verbs, "numbers": numbers}


def _data_uri(target: Target) -> str:
    """Of the pixels alone, so that none of the file's metadata goes with them."""
    if target.transparent:
        picture = Image.frombytes("RGBa", target.work_size, target.pixels.tobytes()).convert("RGBA")
    else:
        picture = Image.fromarray(target.pixels)
    kind = "png" if target.transparent else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(to_raster(picture, kind)).decode()}"
