"""When samples were taken: as numbers, or as days from an origin."""

import contextlib
import datetime
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.support.errors import SignalError

DAY = np.timedelta64(86_400_000_000, "us")
MAX_TIME = 1e100  # Its square is still a double.


class Times(NamedTuple):
    values: NDArray[np.float64]
    origin: np.datetime64 | None = None
    """The date from which they count days, where they were dates."""

    def shown(self, value: float) -> str:
        if self.origin is None:
            return f"{value:.10g}"
        return date_text(self.origin + np.timedelta64(round(value * 86_400_000), "ms"))


def date_text(date: Any) -> str:
    return dates_text(np.array([date]))[0]


def dates_text(dates: NDArray[Any]) -> list[str]:
    """ISO 8601, with no more digits than any of them needs."""
    units: Any = ("D", "m", "s", "ms", "us")
    unit: Any = next((u for u in units if (dates.astype(f"datetime64[{u}]") == dates).all()), "us")
    return list(np.datetime_as_string(dates, unit).tolist())


def to_times(given: Any, origin: np.datetime64 | None = None) -> Times:
    """Dates count from `origin`, or from the earliest of them."""
    try:
        if np.ma.is_masked(given):
            raise ValueError("some are masked")
        array = np.asarray(given)
        if array.dtype.kind in "OU" and not isinstance(next(array.flat, 0), numbers.Real):
            dates = [in_utc(each) for each in array.flat]
            array = np.array(dates, "datetime64[us]").reshape(array.shape)
        if array.dtype.kind == "M":
            array = array.astype("datetime64[us]")
            if np.isnat(array).any():
                raise ValueError(f"the one at {np.flatnonzero(np.isnat(array))[0]} is NaT")
            if origin is None and array.size:
                origin = array.min()
            return Times(np.asarray((array - origin) / DAY if array.size else [], float), origin)
        if array.dtype.kind not in "iufO":
            raise ValueError(f"they are {array.dtype}")
        values = array.astype(np.float64)
        if len(bad := np.flatnonzero(~(abs(values) <= MAX_TIME))):
            raise ValueError(f"the one at {bad[0]} is {values.flat[bad[0]]}")
        return Times(values)
    except (TypeError, ValueError, OverflowError) as error:
        raise SignalError(f"times must be numbers or dates, but {error}") from None


def in_utc(date: Any) -> Any:
    if isinstance(date, str):
        with contextlib.suppress(ValueError):  # NumPy reads a month or a year alone.
            date = datetime.datetime.fromisoformat(date)
    if getattr(date, "tzinfo", None) is None:
        return date
    return date.astimezone(datetime.UTC).replace(tzinfo=None)
