"""An SVG of a signal, its fit and each term."""

import dataclasses
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.functions.decomposition import Decomposition

WIDTH, LEFT, RIGHT = 960, 80, 16
FIT_HEIGHT, TERM_HEIGHT, CAPTION_HEIGHT = 260, 44, 28
MOST_TERMS = 40
SIGNAL_COLOR, FIT_COLOR = "#3b78b5", "#e8770e"


def plot_svg(signal: NDArray[Any], decomposition: Decomposition) -> str:
    fit = decomposition.evaluate()
    low, high = min(signal.min(), fit.min()), max(signal.max(), fit.max())
    top = CAPTION_HEIGHT
    parts = [
        _text(LEFT, 18, "signal", f'fill="{SIGNAL_COLOR}"'),
        _text(
            LEFT + 60,
            18,
            f"fit: {len(decomposition)} terms, RMSE {decomposition.error:.4g}",
            f'fill="{FIT_COLOR}"',
        ),
        _text(LEFT - 8, top + 10, f"{high:.4g}", 'text-anchor="end"'),
        _text(LEFT - 8, top + FIT_HEIGHT, f"{low:.4g}", 'text-anchor="end"'),
        _text(LEFT, top + FIT_HEIGHT + 16, "0"),
        _text(WIDTH - RIGHT, top + FIT_HEIGHT + 16, f"{len(signal) - 1}", 'text-anchor="end"'),
        _curve(signal, low, high, top, FIT_HEIGHT, SIGNAL_COLOR),
        _curve(fit, low, high, top, FIT_HEIGHT, FIT_COLOR),
    ]
    top += FIT_HEIGHT + CAPTION_HEIGHT
    for index, (basis, scale, shift, amplitude) in enumerate(decomposition[:MOST_TERMS]):
        values = dataclasses.replace(decomposition[index : index + 1], offset=0).evaluate()
        caption = (
            f"{index + 1}. {basis}: scale {scale:g}, shift {shift:g}, amplitude {amplitude:.4g}"
        )
        parts.append(_text(LEFT, top + 20, caption))
        top += CAPTION_HEIGHT
        parts.append(_curve(values, values.min(), values.max(), top, TERM_HEIGHT, FIT_COLOR))
        top += TERM_HEIGHT
    if len(decomposition) > MOST_TERMS:
        parts.append(_text(LEFT, top + 20, f"and {len(decomposition) - MOST_TERMS} more"))
    height = top + CAPTION_HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">\n'
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _text(x: int, y: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>'


def _curve(values: NDArray[Any], low: float, high: float, top: int, height: int, color: str) -> str:
    columns = WIDTH - LEFT - RIGHT
    if len(values) > 2 * columns:  # Each column's extremes draw the same picture.
        starts = np.linspace(0, len(values), columns, endpoint=False).astype(int)
        extremes = [bound.reduceat(values, starts) for bound in (np.minimum, np.maximum)]
        values = np.stack(extremes, axis=1).ravel()
    xs = np.linspace(LEFT, LEFT + columns, len(values))
    ys = top + height * ((high - values) / (high - low) if high > low else 0 * xs + 0.5)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="1.2"/>'
