"""Checks signals, and brings them to one scale for the kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.support.errors import OptionError, SignalError
from strokewise.support.limits import MAX_SAMPLES, MAX_SIGNAL_VALUE, MAX_TERM_SAMPLES


class Normalised(NamedTuple):
    """Signals as `centres + scales * values`, where values run from -0.5 to 0.5."""

    values: NDArray[np.float32]  # [N, length]
    centres: NDArray[np.float64]  # [N]
    scales: NDArray[np.float64]  # [N]


def as_rows(signals: Any) -> NDArray[Any]:
    """[N, length] real numbers, from that or from one signal."""
    if np.ma.is_masked(signals):
        raise SignalError("the signals have masked values; give times, so that they are gaps")
    try:
        rows = np.asarray(signals)
    except ValueError:
        raise SignalError(
            "signals must have one length; fit other lengths in other calls"
        ) from None
    if rows.dtype.kind not in "biuf":
        raise SignalError(f"signals must be real numbers, not {rows.dtype}")
    if rows.ndim not in (1, 2):
        raise SignalError(f"signals must be (N, length) or (length,), not {rows.shape}")
    rows = np.atleast_2d(rows)
    if len(rows) > 1 and rows.shape[1] == 1:
        raise SignalError(f"{rows.shape} is a column, but each signal must be a row; transpose it")
    if not 1 <= rows.shape[1] <= MAX_SAMPLES:
        raise SignalError(f"a signal must have 1 to {MAX_SAMPLES:,} samples, not {rows.shape[1]:,}")
    return rows


def with_gaps(signals: Any) -> NDArray[Any]:
    """The same, with NaN for masked values."""
    return as_rows(signals.astype(float).filled(np.nan) if np.ma.is_masked(signals) else signals)


def normalise(rows: NDArray[Any], first: int = 0) -> Normalised:
    """`first` is the number of the first row, for messages."""
    wide = rows.astype(np.float64)
    low, high = wide.min(axis=1), wide.max(axis=1)
    if not (np.maximum(-low, high) <= MAX_SIGNAL_VALUE).all():
        row, sample = np.argwhere(~(abs(wide) <= MAX_SIGNAL_VALUE))[0]
        raise SignalError(
            f"signal {first + row} has {wide[row, sample]} at sample {sample}; "
            f"values must be finite and within {MAX_SIGNAL_VALUE:g}, or with times NaN for a gap"
        )
    centres, scales = (high + low) / 2, np.where(high > low, high - low, 1)
    wide -= centres[:, None]
    wide /= scales[:, None]
    return Normalised(wide.astype(np.float32), centres, scales)


def check_size(count: int, length: int) -> None:
    if count * length > MAX_TERM_SAMPLES:
        raise OptionError(
            f"{count:,} terms of {length:,} samples are too many; "
            f"their product can be at most {MAX_TERM_SAMPLES:,}"
        )
