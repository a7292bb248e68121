"""The sources of the shipped `hatch`, `blob` and `glyph`. They use only the public interface."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from strokewise import Basis

Polygons = list[NDArray[np.float64]]  # In the unit square.


def polygon_basis(
    name: str, polygons: Callable[[dict[str, Any]], Polygons], params: dict[str, Any]
) -> Basis:
    def draw(params: dict[str, Any], width: int, height: int) -> Image.Image:
        image = Image.new("L", (4 * width, 4 * height))
        for polygon in polygons(params):
            ImageDraw.Draw(image).polygon((polygon * image.size).ravel().tolist(), 255)
        return image.reduce(4)

    def outline(params: dict[str, Any]) -> str:
        return "".join(
            "M" + " ".join(f"{v:.4f}" for v in p.ravel()) + "Z" for p in polygons(params)
        )

    return Basis(draw, params, outline=outline, name=name)


def _hatch(params: dict[str, Any]) -> Polygons:
    """Parallel lines, the outer ones shorter, as a hand draws them."""
    pitch = params["breadth"] / params["lines"]
    polygons = []
    for offset in (np.arange(params["lines"]) - (params["lines"] - 1) / 2) * pitch:
        reach, half = 0.5 - offset**2, pitch * 0.27
        x = reach * np.array([-1, -0.9, 0.9, 1, 0.9, -0.9])
        polygons.append(0.5 + np.stack([x, offset + half * np.array([0, -1, -1, 0, 1, 1])], 1))
    return polygons


def _blob(params: dict[str, Any]) -> Polygons:
    rng, turn = (
        np.random.default_rng(params["shape"]),
        np.linspace(0, 2 * np.pi, 40, endpoint=False),
    )
    radius = 1 + sum(
        rng.uniform(0.1, 0.55) / k * np.cos(k * turn + rng.uniform(0, 7)) for k in (2, 3, 4, 5)
    )
    points = np.stack([radius * np.cos(turn), params["breadth"] * radius * np.sin(turn)], 1)
    return [0.5 + 0.5 * points / abs(points).max()]


hatch = polygon_basis("hatch", _hatch, {"lines": [3, 4, 5, 6], "breadth": [0.25, 0.4, 0.6, 0.8]})
blob = polygon_basis("blob", _blob, {"shape": range(8), "breadth": [0.25, 0.45, 0.7, 1]})

with tempfile.TemporaryDirectory() as _folder:
    _font = Path(_folder, "glyph.ttf")
    _font.write_bytes(vars(ImageFont.load_default(10))["font_bytes"])  # Aileron, which is CC0.
    glyph = Basis.from_file(_font)
