"""A term in words, in the units of its data."""

import numpy as np

from strokewise.signals.times import DAY, Times

# Of a day. A short length reads better in a smaller unit.
UNITS = (("days", 1), ("hours", 1 / 24), ("minutes", 1 / 1440), ("seconds", 1 / 86_400))
LEAST_IN_A_UNIT = 2  # 36 hours reads better than 1.5 days.


def term_text(
    term: tuple[str, float, float, float], is_own: bool, periodic: bool, times: Times, first: float
) -> str:
    """`first` is the time of the earliest sample."""
    basis, scale, shift, amplitude = term
    size = f"amplitude {amplitude:.4g}"

    def moment(value: float, unit: float) -> str:
        """To about a hundredth of the unit."""
        if times.origin is None:
            return times.shown(round(value, 2 - int(np.floor(np.log10(unit)))))
        step = next((each for _, each in UNITS if unit >= 20 * each), UNITS[-1][1] / 1000)
        start = float((times.origin - times.origin.astype("datetime64[D]")) / DAY)
        return times.shown(round((value + start) / step) * step - start)

    if periodic:
        return f"{basis}, period {_length(scale, times)}, {size}"
    if is_own:
        return f"{basis} from {moment(shift, scale)}, lasting {_length(scale, times)}, {size}"
    if basis == "bump":
        return f"bump at {moment(shift, scale)}, width {_length(2 * scale, times)}, {size}"
    if basis == "pulse":
        start = "" if shift < first else f" from {times.shown(shift)}"
        return f"pulse{start} until {times.shown(shift + scale)}, {size}"
    slope = f"{amplitude / scale:+.4g}" + " a day" * (times.origin is not None)
    if shift <= first:
        return f"ramp, slope {slope}"
    return f"ramp from {moment(shift, shift - first)}, slope changes by {slope}"


def _length(value: float, times: Times) -> str:
    if times.origin is None:
        return f"{value:.4g}"
    name, unit = next((each for each in UNITS if value >= LEAST_IN_A_UNIT * each[1]), UNITS[-1])
    return f"{np.format_float_positional(value / unit, 4, fractional=False, trim='-')} {name}"
