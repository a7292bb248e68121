"""An SVG of a signal, its fit and each term."""

import dataclasses
import math
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.signals.decomposition import Decomposition
from strokewise.signals.times import DAY, Times, dates_text, to_times

WIDTH, LEFT, RIGHT = 960, 80, 40
COLUMNS = WIDTH - LEFT - RIGHT
FIT_HEIGHT, TERM_HEIGHT, CAPTION_HEIGHT = 260, 44, 28
MOST_TERMS, MOST_TICKS = 40, 8  # More would not be read, or would overlap.
SIGNAL_COLOR, FIT_COLOR, RULE_COLOR, BEYOND_COLOR = "#3b78b5", "#e8770e", "#ddd", "#f3f3f3"
# The signal's line breaks where samples are this many times further apart than usual, and this
# many pixels.
GAP_STEPS, GAP_PIXELS = 1.9, 3
# A wave that would be a solid band is shown over this many of its cycles.
MOST_CYCLES, CYCLES_SHOWN = 100, 10
# Units of dates, each with the counts of it that make round ticks.
TICK_STEPS = {
    "ms": (1, 10, 100),
    "s": (1, 5, 15, 30),
    "m": (1, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 7, 14),
    "M": (1, 3, 6),
    "Y": (1, 2, 5, 10, 20, 50, 100, 1000, 100_000),
}


class _Panel(NamedTuple):
    first: float
    last: float
    low: float
    high: float
    top: int
    height: int

    def x(self, times: Any) -> Any:
        return LEFT + COLUMNS * (times - self.first) / (self.last - self.first or 1)

    def curve(self, times: NDArray[Any], values: NDArray[Any], color: str) -> str:
        xs = self.x(times)
        starts = np.flatnonzero(np.diff(xs.astype(int), prepend=-1))
        if len(xs) > 2 * len(starts):  # Each column's extremes draw the same picture.
            extremes = [bound.reduceat(values, starts) for bound in (np.minimum, np.maximum)]
            xs, values = xs[starts].repeat(2), np.stack(extremes, axis=1).ravel()
        spread = self.high - self.low
        ys = self.top + self.height * ((self.high - values) / spread if spread else 0 * xs + 0.5)
        points = [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)]
        text = " ".join(points * 2 if len(points) == 1 else points)  # One point is drawn as a dot.
        return f'<polyline points="{text}" stroke="{color}" fill="none"/>'


def plot_svg(signal: NDArray[Any], fit: Decomposition, beyond: NDArray[Any] | None = None) -> str:
    """It runs on to the times in `beyond`, on a grey ground."""
    times = fit.timeline.values
    order = np.argsort(times)
    order = order[~np.isnan(signal[order])]
    times, signal = times[order], signal[order]
    wanted = times if beyond is None else np.append(times, to_times(beyond, fit.origin).values)
    at = _drawn_at(times, wanted.min(), wanted.max())
    values = fit.evaluate(at)
    low, high = min(signal.min(), values.min()), max(signal.max(), values.max())
    panel = _Panel(at[0], at[-1], low, high, CAPTION_HEIGHT, FIT_HEIGHT)
    bottom = panel.top + panel.height

    parts = [
        f'<path d="M{panel.x(a):.1f} {panel.top}H{panel.x(b):.1f}V{bottom}H{panel.x(a):.1f}" '
        f'fill="{BEYOND_COLOR}"/>'
        for a, b in ((at[0], times[0]), (times[-1], at[-1]))
        if a < b
    ]
    for time, label in _ticks(Times(at, fit.origin)):
        x = round(panel.x(time))
        parts.append(f'<path d="M{x} {panel.top}V{bottom}" stroke="{RULE_COLOR}"/>')
        parts.append(_text(x, bottom + 16, label, 'text-anchor="middle"'))
    summary = f"fit: {len(fit)} term{'s' * (len(fit) != 1)}, RMSE {fit.error:.4g}"
    parts += [
        _text(LEFT, 18, "signal", f'fill="{SIGNAL_COLOR}"'),
        _text(LEFT + 60, 18, summary, f'fill="{FIT_COLOR}"'),
        _text(LEFT - 8, panel.top + 10, f"{high:.4g}", 'text-anchor="end"'),
        _text(LEFT - 8, bottom, f"{low:.4g}", 'text-anchor="end"'),
        *(panel.curve(times[run], signal[run], SIGNAL_COLOR) for run in _runs(panel.x(times))),
        panel.curve(at, values, FIT_COLOR),
    ]
    top = bottom + CAPTION_HEIGHT
    for index, caption in enumerate(fit[:MOST_TERMS].describe()):
        term, shown = dataclasses.replace(fit[index : index + 1], offset=0), at
        basis, period = int(term.table[0, 0]), term[0].scale
        if fit.periodic[basis] and MOST_CYCLES * period < at[-1] - at[0]:
            shown = np.linspace(at[0], at[0] + CYCLES_SHOWN * period, COLUMNS)
            caption += f" (its first {CYCLES_SHOWN} cycles)"
        parts.append(_text(LEFT, top + 20, f"{index + 1}. {caption}"))
        top += CAPTION_HEIGHT
        values = term.evaluate(shown)
        panel = _Panel(shown[0], shown[-1], values.min(), values.max(), top, TERM_HEIGHT)
        parts.append(panel.curve(shown, values, FIT_COLOR))
        top += TERM_HEIGHT
    if len(fit) > MOST_TERMS:
        parts.append(_text(LEFT, top + 20, f"and {len(fit) - MOST_TERMS} more"))
    height = top + CAPTION_HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" '
        'stroke-width="1.2" stroke-linecap="round" stroke-linejoin="round">\n'
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _drawn_at(times: NDArray[Any], first: float, last: float) -> NDArray[Any]:
    """The samples' times, and as many in the gaps and beyond. Between samples, a fit is unknown."""
    step = float(np.median(np.diff(times))) if len(times) > 1 else last - first or 1
    step = max(step, (last - first) / max(4 * len(times), 20 * COLUMNS))
    ends = np.unique(np.concatenate([[first], times, [last]]))
    counts = np.maximum(np.rint(np.diff(ends) / step), 1)
    places = np.concatenate([[0], np.cumsum(counts)])
    return np.asarray(np.interp(np.arange(places[-1] + 1), places, ends))


def _runs(xs: NDArray[Any]) -> list[NDArray[np.intp]]:
    steps = np.diff(xs)
    wide = max(GAP_STEPS * float(np.quantile(steps, 0.9)), GAP_PIXELS) if len(steps) else 0
    return np.split(np.arange(len(xs)), np.flatnonzero(steps > wide) + 1)


def _ticks(times: Times) -> list[tuple[float, str]]:
    first, last = float(times.values[0]), float(times.values[-1])
    if first == last:
        return [(first, times.shown(first))]
    if times.origin is None:
        power = 10.0 ** math.floor(math.log10((last - first) / MOST_TICKS))
        step = next(n * power for n in (1, 2, 5, 10) if last - first <= MOST_TICKS * n * power)
        ticks = step * np.arange(math.ceil(first / step), math.floor(last / step) + 1)
        return [(tick, times.shown(tick)) for tick in ticks.tolist()]
    start, end = times.origin + first * DAY, times.origin + last * DAY
    for unit, counts in TICK_STEPS.items():
        low, high = (int(date.astype(f"datetime64[{unit}]").astype(int)) for date in (start, end))
        most = MOST_TICKS if unit.isupper() else MOST_TICKS // 2  # Times of day are long.
        if count := next((n for n in counts if high - low <= most * n), 0):
            low -= (low + 1970 * (unit == "Y")) % count
            dates = np.arange(low, high + 1, count).astype(f"datetime64[{unit}]")
            dates = dates[dates >= start]
            labels = map(str, dates) if unit.isupper() else dates_text(dates)
            return list(zip(to_times(dates, times.origin).values.tolist(), labels, strict=True))
    return []


def _text(x: int, y: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>'
