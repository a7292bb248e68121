"""How much of the paper each pen should cover. Inks multiply."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

from strokewise.support.pixels import Color, Pixels

LUMA = np.array([0.299, 0.587, 0.114])
# A miss in hue counts this share of one in brightness, so that a lone pen draws the brightness.
HUE_WORTH = 0.3
TABLE_SIDE, ROUNDS = 17, 40
SKETCH_BLUR = 8  # In nibs. What is darker than its surroundings within this stays in a sketch.
MOST_SKETCHINESS, BISECTIONS = 4, 12


def separated(picture: Image.Image, pens: Sequence[Color]) -> list[Pixels]:
    """A plane for each pen, of which the lightest is first. Lines are taken to cross at random."""
    table = _table(1 - np.array(pens) / 255)
    planes: list[Pixels] = []
    for first in range(0, len(pens), 3):  # Pillow's tables have three channels.
        part = np.take(table, range(first, first + 3), axis=1, mode="clip").astype(np.float32)
        planes += map(np.asarray, picture.filter(ImageFilter.Color3DLUT(TABLE_SIDE, part)).split())
    return planes[: len(pens)]


def _table(absorbed: np.ndarray) -> np.ndarray:
    """By least squares, a pen at a time. The darkest goes first, and so does all that it can."""
    colors = np.mgrid[(slice(0, 1, TABLE_SIDE * 1j),) * 3].reshape(3, -1)[::-1].T
    hue = np.eye(3) - LUMA
    metric = np.outer(LUMA, LUMA) + HUE_WORTH * hue.T @ hue
    covers = np.zeros((len(absorbed), len(colors), 1))
    for _ in range(ROUNDS if len(absorbed) > 1 else 1):
        passed = 1 - covers * absorbed[:, None]
        for pen in reversed(range(len(absorbed))):
            others = np.delete(passed, pen, axis=0).prod(axis=0)
            pull = (effect := others * absorbed[pen]) @ metric
            best = (pull * (others - colors)).sum(axis=1) / ((pull * effect).sum(axis=1) + 1e-9)
            covers[pen, :, 0] = best.clip(0, 1)
            passed[pen] = 1 - covers[pen] * absorbed[pen]
    return covers[..., 0].T


def sketched(planes: Sequence[Pixels], share: float) -> list[Pixels]:
    """With that share of the ink. Even areas give theirs up first, so edges and features stay."""
    blur = ImageFilter.GaussianBlur(SKETCH_BLUR)
    exact = np.array(planes, np.float32)
    around = np.array([Image.fromarray(plane).filter(blur) for plane in planes], np.float32)
    low, high, wanted = 0.0, float(MOST_SKETCHINESS), share * exact.sum()
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_too_dark = np.maximum(exact - middle * around, 0).sum() > wanted
        low, high = (middle, high) if is_too_dark else (low, middle)
    return list(np.maximum(exact - high * around, 0).astype(np.uint8))
