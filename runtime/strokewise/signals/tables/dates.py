"""Dates as people write them. A whole column has one order of day, month and year."""

import contextlib
import datetime
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from strokewise.signals.times import in_utc
from strokewise.support.errors import OptionError, SignalError

ORDERS = ("dmy", "mdy", "ymd", "my", "ym")
# As in POSIX, a two-digit year from this on is of the 1900s.
PIVOT_YEAR = 69

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    short: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for short in (name, name[:3], name[:4])
} | {f"q{quarter}": 3 * quarter - 2 for quarter in range(1, 5)}
_NAME = "|".join(sorted(_MONTH_NUMBERS, key=len, reverse=True))
_FIELD = rf"(\d{{4}}|\d\d?(?:st|nd|rd|th)?|{_NAME})"
_BETWEEN = r"(?:[-/.] ?| |(?=q))"
CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?([ap]m)?\s?(z|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?|utc|gmt)?",
    re.IGNORECASE,
)
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?{_FIELD}{_BETWEEN}{_FIELD}"
    rf"(?:(?:{_BETWEEN}|, (?=\d{{4}})){_FIELD})?(?:(?:t|,? +)({CLOCK.pattern}))?",
    re.IGNORECASE,
)
COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")


def is_date(cell: str) -> bool:
    """Two numbers alone are a date only as 2024-03 or 03/2024. 2024.03 is a number."""
    if not (match := _DATE.fullmatch(cell)):
        return False
    if match[3] is None:
        return bool(re.search(r"[a-z]{3}|q\d|^\d{4}[-/]\d\d?$|^\d\d?[-/]\d{4}$", cell.lower()))
    # Nor are numbers with spaces between them.
    return bool(re.match(r"\d+([-/]|\. ?)\d+\1\d|.*[a-z]{3}", cell.lower()))


def to_dates(
    cells: Sequence[tuple[int, str]], order: str | None, usual: str | None = None
) -> tuple[NDArray[np.datetime64], str | None]:
    """With the order that they had. `usual` settles only what they leave open."""
    with contextlib.suppress(ValueError):
        dates = [datetime.datetime.fromisoformat(cell) for _, cell in cells]
        return _array(cells, dates), None
    readings: dict[str, list[datetime.datetime]] = {}
    furthest = 0
    for each in [order] if order else ORDERS:
        dates = []
        with contextlib.suppress(ValueError, OverflowError):
            for _, cell in cells:
                dates.append(_read(cell, each, is_given=order is not None))
            if dates not in readings.values() or each == usual:
                readings[each] = dates
        furthest = max(furthest, len(dates))
    if not readings:
        line, cell = cells[furthest]
        if order is None and re.fullmatch(r"[a-z]+\W+\d\d", cell, re.IGNORECASE):
            raise OptionError(f"row {line}: if {cell!r} is a month and a year, give --dates my")
        what = f"{cell[:40]!r} is not a date" if cell else "it has no date"
        like = f" in the order {order}" if order else " like those above it" * (furthest > 0)
        raise SignalError(f"row {line}: {what}{like * bool(cell)}; mend it, or give --rows")
    if len(readings) > 1 and usual not in readings:
        one, other, *_ = readings.values()
        place = next(i for i in range(len(cells)) if one[i] != other[i])
        raise OptionError(
            f"row {cells[place][0]}: {cells[place][1]!r} could be {one[place].date()} or "
            f"{other[place].date()}; give {' or '.join(f'--dates {name}' for name in readings)}"
        )
    found = usual if usual in readings else next(iter(readings))
    _check_years(cells, readings[found], order)
    return _array(cells, readings[found]), found


def _check_years(
    cells: Sequence[tuple[int, str]], dates: list[datetime.datetime], order: str | None
) -> None:
    years, (line, cell) = {date.year for date in dates}, cells[0]
    if {1900 + PIVOT_YEAR, 1999 + PIVOT_YEAR} <= years and not re.search(r"\d{4}", cell):
        raise SignalError("its two-digit years run across 1969; write them in full")
    is_span = len(years) > 1 and all(date.month == (date.year + 1) % 100 for date in dates)
    if is_span and order is None and re.fullmatch(r"\d{4}\W\d\d", cell):
        raise OptionError(
            f"row {line}: {cell!r} could be two years, or a month; give --time none or --dates ym"
        )


def _array(
    cells: Sequence[tuple[int, str]], dates: list[datetime.datetime]
) -> NDArray[np.datetime64]:
    for (line, cell), date in zip(cells, dates, strict=True):
        if (date.tzinfo is None) != (dates[0].tzinfo is None):
            raise SignalError(
                f"row {line}: only one of {cell!r} and {cells[0][1]!r} has a time zone"
            )
    return np.array(list(map(in_utc, dates)), "datetime64[us]")


def _read(cell: str, order: str, is_given: bool) -> datetime.datetime:
    match, clock = COMPACT.fullmatch(cell), None
    if match is None:
        if not (match := _DATE.fullmatch(cell.lower())):
            raise ValueError(cell)
        clock = match[4]
    fields = [field for field in match.groups()[:3] if field]
    if len(fields) == 3 and len(fields[0]) == 4 and fields[0].isdigit():
        order = "ymd"  # No one writes a year and then a day.
    named = dict(zip(order, fields, strict=True))
    year = named["y"]
    # A short year that comes first, beside a month's name or with no day, is for the user to say.
    is_doubtful = len(fields) == 2 or (order == "ymd" and not named["m"].isdigit())
    if len(year) != 4 and (len(year) != 2 or (is_doubtful and not is_given)):
        raise ValueError(cell)
    century = 0 if len(year) == 4 else 1900 if int(year) >= PIVOT_YEAR else 2000
    month = _MONTH_NUMBERS.get(named["m"]) or int(named["m"])
    day = int(re.sub("st|nd|rd|th", "", named.get("d", "1")))
    date = datetime.date(century + int(year), month, day)
    if clock and clock.startswith("24:"):  # Loggers end a day so.
        date, clock = date + datetime.timedelta(1), "00" + clock[2:]
    return datetime.datetime.combine(date, _clock(clock) if clock else datetime.time())


def _clock(text: str) -> datetime.time:
    match = CLOCK.fullmatch(text)
    assert match
    hour, minute, second, fraction, half, zone = match.groups(default="")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = zone and (zone.lstrip("utcgmz") or "Z")
    text = f"{hours:02}:{minute}:{second or '00'}.{fraction or 0}{offset}"
    return datetime.time.fromisoformat(text)
