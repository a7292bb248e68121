"""The sources of the shipped `brush`, `wax` and `wash`. They use only the public interface."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise import Basis
from strokewise_trainer.examples import Polygons, polygon_basis

Floats = NDArray[np.float64]


def _random(params: dict[str, Any]) -> np.random.Generator:
    return np.random.default_rng([round(1000 * value) % 2**16 for value in params.values()])


def _wobble(rng: np.random.Generator, along: Floats, waves: int) -> Floats:
    """Smooth noise of about unit size, with so many turns as `along` runs from 0 to 1."""
    rates, phases = rng.uniform(0.3, 1, (3, 1)) * waves * np.pi, rng.uniform(0, 7, (3, 1))
    return np.asarray(np.sin(rates * along + phases).sum(0) / 1.5)


def _bent(strips: list[NDArray[np.complex128]], bend: float) -> Polygons:
    """From along and across a stroke of length 1, which turns by `bend` radians, to the square."""
    bend = bend or 1e-3
    points = [
        1j / bend - (1j / bend - 1j * p.imag) * np.exp(1j * bend * (p.real - 0.5)) for p in strips
    ]
    polygons = [np.c_[p.real, p.imag] for p in points]
    low, high = np.vstack(polygons).min(0), np.vstack(polygons).max(0)
    return [0.5 + (p - (low + high) / 2) / (high - low).max() for p in polygons]


def _brush(params: dict[str, Any]) -> Polygons:
    """Tufts of bristles, which land as one round head, and part and run dry towards the tail."""
    rng, breadth = _random(params), params["breadth"]
    cuts = np.linspace(-1, 1, 7 + round(12 * breadth))
    cuts[1:-1] += rng.uniform(-0.6, 0.6, len(cuts) - 2) / len(cuts)
    strips = []
    for low, high in itertools.pairwise(cuts):
        middle = (low + high) / 2
        first = 0.4 * breadth * (1 - np.sqrt(1 - middle**2)) + rng.uniform(0, 0.015)
        share = np.array([0, 0.015, *np.linspace(0.06, 1, 11)])
        along = first + (rng.uniform(0.8, 1) - 0.22 * middle**2 - first) * share
        parting = rng.uniform(-0.12, 0.2) + 0.14 * _wobble(rng, along, 3) + 0.35 * share - 0.14
        half = (high - low) / 2 * np.clip(1 - parting, 0.3, 1.08)
        half *= np.sqrt(np.clip((1 - share) * 4, 0, 1)) * np.where(share > 0, 1, 0.5)
        taper = (
            breadth
            / 2
            * (0.82 + 0.18 * np.sin(np.minimum(6 * along, np.pi / 2)))
            * (1 - 0.42 * along**2)
        )
        sides = [along + 1j * taper * (middle + side * half) for side in (-1, 1)]
        strips.append(np.r_[sides[0], sides[1][-2::-1]])
    return _bent(strips, params["bend"])


def _wax(params: dict[str, Any]) -> Polygons:
    """Strokes side by side, each of flecks where the wax caught the tooth of the paper."""
    rng, count = _random(params), params["strokes"]
    pitch, width, fleck = 0.075, 0.027, 0.0085
    strips = []
    for offset in (np.arange(count) - (count - 1) / 2) * pitch:
        first, last, slant = rng.uniform(0, 0.12), rng.uniform(0.88, 1), rng.uniform(-0.06, 0.06)
        along = rng.uniform(first, last, 260)
        across = rng.uniform(-1, 1, len(along)) * np.sqrt(
            np.clip(9 * np.minimum(along - first, last - along), 0.2, 1)
        )
        pressure = (1 - 0.45 * across**2) * (1 + 0.15 * _wobble(rng, along, 4))
        centres = along + 1j * (offset + slant * (along - 0.5) + width * across)
        for centre, size in zip(
            centres, fleck * pressure * rng.uniform(0.6, 1.5, len(along)), strict=True
        ):
            turns = np.exp(
                2j * np.pi * (np.arange(4) + rng.random() + rng.uniform(-0.25, 0.25, 4)) / 4
            )
            strips.append(centre + size * (1.5 * turns.real + 1j * turns.imag))
    return _bent(strips, params["bend"])


def _clouds(rng: np.random.Generator, cells: int, size: tuple[int, int]) -> Floats:
    coarse = Image.fromarray(rng.normal(size=(cells, cells)).astype(np.float32))
    return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC), float)


def _wash(params: dict[str, Any], width: int, height: int) -> Floats:
    """A puddle, whose pigment dried darkest at its rim, and which bleeds away on one side."""
    rng, size, breadth = _random(params), (width, height), params["breadth"]
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    y = y - rng.uniform(-0.3, 0.3) * (1 - breadth) * (x**2 - 0.4)
    ragged = sum(0.4 * cells**-0.95 * _clouds(rng, cells, size) for cells in (4, 9, 20, 45))
    depth = (0.74 - np.hypot(x, y / breadth) + 0.8 * ragged) * breadth**0.7
    heading = rng.uniform(0, 2 * np.pi)
    wet = np.clip(1.6 * (x * np.cos(heading) + y / breadth * np.sin(heading)) + 0.1, 0, 1)
    edge = np.clip(depth / (2.5 / width + 0.3 * breadth * wet), 0, 1)
    body = 0.55 + 0.09 * _clouds(rng, 5, size) + 0.035 * _clouds(rng, 18, size)
    rim = 0.6 * np.exp(-np.maximum(depth, 0) / 0.035) * (1 - wet)
    return np.asarray((np.clip(edge * (body + rim), 0, 1) * 63).round() / 63)  # For a smaller PNG.


brush = polygon_basis(
    "brush", _brush, {"bend": [-1.3, -0.6, 0, 0.6, 1.3], "breadth": [0.14, 0.22, 0.32, 0.45]}
)
wax = polygon_basis("wax", _wax, {"bend": [-0.7, 0, 0.7], "strokes": [1, 2, 3, 5]})
_washes = Basis(_wash, {"shape": range(4), "breadth": [0.22, 0.4, 0.65, 1]}, resolution=256)
# As plain masks, so that its bundle holds them and needs no code.
wash = Basis.from_variants("wash", list(map(_washes.variant, range(len(_washes)))))
