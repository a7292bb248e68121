"""Reads a signal, and its times, from the columns of a CSV or .npy file."""

import io
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.signals.tables.dates import COMPACT, to_dates
from strokewise.signals.tables.layout import (
    DATE,
    NUMBER,
    TEXT,
    TIME_OF_DAY,
    Table,
    ask_rows,
    find_table,
)
from strokewise.signals.tables.numbers import to_numbers
from strokewise.signals.tables.rows import SAMPLE_ROWS, Row, split_rows
from strokewise.support.errors import OptionError, SignalError, reason
from strokewise.support.files import to_text

NO_TIME = "none"
REPEATS = ("mean", "sum")
YEARS = (1900, 2100)  # A whole number in this range may be a heading.
# A first or last number that is this many times the others' range away from them may be a name.
STRANGE = 5
# A total may be this share off, where its parts were rounded.
TOTAL_SLACK = 2e-3


class Flags(NamedTuple):
    """What the user has settled. A column is a name, or a number from 1."""

    column: str | None = None
    time: str | None = None
    rows: range | None = None
    decimal: str | None = None
    dates: str | None = None
    repeats: str | None = None


class Reading(NamedTuple):
    values: NDArray[np.float64]
    times: NDArray[Any] | None
    account: str
    """Which columns and rows it used."""
    date_order: str | None = None


def read_signal(data: bytes, flags: Flags) -> Reading:
    source = _source(data, flags)
    table = source.table
    value = None if flags.column is None else _find(table, flags.column)
    time = _time_column(table, flags, value)
    value = _value_column(table, time) if value is None else value
    values, lines = source.numbers(value), source.lines
    gaps, account = np.isnan(values), f"column {table.label(value)}"
    if gaps.all():
        raise SignalError(f"{account} has no numbers")
    if time is None:
        if gaps.any():
            raise SignalError(
                f"row {lines[gaps.argmax()]} has no value; fill it, or give --time to make it a gap"
            )
        source.check_ends(value, values)
        account += f", rows {lines[0]}-{lines[-1]}: {len(values):,} samples"
        return Reading(values, None, account)
    times, order = source.times(time, None)
    if times.dtype.kind != "M":
        source.check_ends(value, values)
    values, times = _without_repeats(values, times, lines, flags.repeats)
    count = int(np.isnan(values).sum())
    account += f" at the times in column {table.label(time)}, rows {lines[0]}-{lines[-1]}: "
    account += f"{len(values) - count:,} samples" + f" and {count:,} gaps" * bool(count)
    return Reading(values, times, account, order)


def read_times(data: bytes, flags: Flags, usual_order: str | None) -> NDArray[Any]:
    """From a file of times alone, or from one like the signal's."""
    flags = flags._replace(column=None, rows=None)
    source = _source(data, flags)
    if sum(kind is not None for kind in source.table.kinds) == 1:
        column: int | None = next(i for i, kind in enumerate(source.table.kinds) if kind)
    else:
        column = _time_column(source.table, flags, None)
    if column is None:
        raise OptionError("it has several columns and no dates; name the times with --time")
    return source.times(column, usual_order)[0]


def _source(data: bytes, flags: Flags) -> "_Array | _Text":
    return (_Array if data.startswith(np.lib.format.MAGIC_PREFIX) else _Text)(data, flags)


class _Text:
    def __init__(self, data: bytes, flags: Flags) -> None:
        names = [name.strip() for name in (flags.column, flags.time) if name]
        rows, delimiter = split_rows(to_text(data), names, flags.decimal)
        self._flags, self._commas_likely = flags, delimiter == ";"
        self.table = find_table(rows, names, flags.rows, delimiter == " ")
        self.lines = np.array([row.line for row in self.table.body])

    def numbers(self, column: int) -> NDArray[np.float64]:
        return to_numbers(self.table.cells(column), self._flags.decimal, self._commas_likely)

    def times(self, column: int, usual_order: str | None) -> tuple[NDArray[Any], str | None]:
        table, cells = self.table, self.table.cells(column)
        if table.kinds[column : column + 1] == [NUMBER] and not _is_compact(table, column):
            return _complete(self.numbers(column), self.lines), None
        for beside in (column + 1, column - 1):
            if table.kinds[max(beside, 0) : beside + 1] == [TIME_OF_DAY]:
                clocks = [row.cell(beside) for row in table.body]
                if not any(re.match(r"(2[5-9]|[3-9]\d):", clock) for clock in clocks):  # Durations.
                    cells = [(n, f"{day} {at}") for (n, day), at in zip(cells, clocks, strict=True)]
                    break
        return to_dates(cells, self._flags.dates, usual_order)

    def check_ends(self, column: int, values: NDArray[np.float64]) -> None:
        """Dates would show a header or a total for what it is. Without them, the numbers must."""
        table = self.table
        if table.is_chosen or len(values) < 3:
            return
        top, last = table.body[0], table.body[-1]
        if not table.header:
            may_be_year = YEARS[0] <= values[0] <= YEARS[1] and values[0] % 1 == 0
            is_year = TEXT in table.kinds and may_be_year
            # pandas numbers the columns that have no names.
            is_count = (
                top.cells == list(map(str, range(len(top.cells))))
                and (values % 1 > 0).any()
                and not np.nanmin(values[1:]) <= values[0] <= np.nanmax(values[1:])
            )
            if is_year or is_count or _is_out_of_place(values[0], values[1:]):
                raise ask_rows(table, 0, top.cell(column), "a header")
        is_apart = self.lines[-1] - self.lines[-2] > self.lines[-2] - self.lines[-3]
        if is_apart and _is_out_of_place(values[-1], values[:-1]):
            raise ask_rows(table, -1, last.cell(column), "a note")
        for place in (0, -1) if len(values) > 3 else ():
            others = np.nan_to_num(np.delete(values, place))
            is_sum = np.isclose(values[place], others.sum(), rtol=TOTAL_SLACK, atol=0)
            if is_sum and abs(others.sum()) > abs(others).max():
                raise ask_rows(table, place, table.body[place].cell(column), "the others' total")


def _is_out_of_place(value: float, others: NDArray[np.float64]) -> bool:
    """A year among other numbers, or a whole number far from them all."""
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    is_year = YEARS[0] <= value <= YEARS[1] and not 0.9 * low < value < 1.1 * high
    is_far = max(low - value, value - high) > STRANGE * (high - low) > 0
    return bool(value % 1 == 0 and (is_year or is_far))


class _Array:
    def __init__(self, data: bytes, flags: Flags) -> None:
        try:
            array = np.load(io.BytesIO(data), allow_pickle=False)
        except Exception as error:  # A damaged header raises many types.
            raise SignalError(reason(error)) from error
        if array.dtype.kind not in "biufM" or array.ndim not in (1, 2) or not array.size:
            raise SignalError(
                f"it holds {array.dtype} of shape {array.shape}, not columns of numbers"
            )
        array = array.reshape(-1, 1) if array.ndim == 1 or len(array) == 1 else array
        rows = flags.rows or range(1, len(array) + 1)
        self.lines = np.arange(1, len(array) + 1)[rows.start - 1 : rows.stop - 1]
        self._array = array[self.lines - 1]
        kinds: list[str | None] = [DATE if array.dtype.kind == "M" else NUMBER] * array.shape[1]
        self.table = Table([], list[Row](), kinds, True)

    def numbers(self, column: int) -> NDArray[np.float64]:
        values = np.array(self._array[:, column], np.float64)
        if np.isinf(values).any():
            raise SignalError(f"row {self.lines[np.isinf(values).argmax()]} is infinite")
        return values

    def times(self, column: int, _order: str | None) -> tuple[NDArray[Any], None]:
        if self.table.kinds[column] == DATE:
            return self._array[:, column], None
        return _complete(self.numbers(column), self.lines), None

    def check_ends(self, _column: int, _values: NDArray[np.float64]) -> None:
        """An array has no header and no total."""


def _complete(times: NDArray[np.float64], lines: NDArray[Any]) -> NDArray[np.float64]:
    if np.isnan(times).any():
        raise SignalError(f"row {lines[np.isnan(times).argmax()]} has no time")
    return times


def _is_compact(table: Table, column: int) -> bool:
    """Whether its numbers are all dates such as 20240131."""
    cells = [row.cell(column) for row in table.body]
    return bool(cells) and all(map(COMPACT.fullmatch, cells))


def _time_column(table: Table, flags: Flags, value: int | None) -> int | None:
    if flags.time is not None:
        time = None if flags.time == NO_TIME else _find(table, flags.time)
        if time is not None and time == value:
            raise OptionError("--column and --time name the same column")
        return time
    numbers = [i for i, kind in enumerate(table.kinds) if kind == NUMBER]
    dates = [i for i, kind in enumerate(table.kinds) if kind == DATE]
    if not dates and len(numbers) > 1:
        dates = [i for i in numbers if i != value and _is_compact(table, i)]
    if len(dates) > 1:
        listed = ", ".join(map(table.label, dates))
        raise OptionError(f"several columns have dates: {listed}; choose one with --time")
    return dates[0] if dates else None


def _value_column(table: Table, time: int | None) -> int:
    def may_hold_values(column: int) -> bool:
        """Such as `12 kg`. The plain numbers beside those may be only a count of the rows."""
        cells = [row.cell(column) for row in table.body[:SAMPLE_ROWS]]
        numeric = [cell for cell in cells if re.match(r"\W{0,2}\d|\D{1,4}\d+[.,]\d", cell)]
        return 2 * len(numeric) > len(cells)

    found = [
        column
        for column, kind in enumerate(table.kinds)
        if column != time and (kind == NUMBER or (kind == TEXT and may_hold_values(column)))
    ]
    if not found:
        raise SignalError("it has no column of numbers")
    if len(found) > 1:
        listed = ", ".join(map(table.label, found[:12]))
        times = ", and any that has the times with --time" * (time is None)
        raise OptionError(
            f"several columns have numbers: {listed}; choose one with --column{times}"
        )
    return found[0]


def _find(table: Table, wanted: str) -> int:
    wanted, width = wanted.strip(), max(len(table.header), len(table.kinds))
    exact = [i for i, name in enumerate(table.header) if name == wanted]
    matches = exact or [i for i, n in enumerate(table.header) if n.casefold() == wanted.casefold()]
    if not matches and wanted.isdecimal() and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    if len(matches) != 1:
        listed = ", ".join(map(table.label, range(min(width, 12))))
        raise OptionError(
            f"{len(matches) or 'no'} columns are called {wanted!r}; they are {listed}"
        )
    return matches[0]


def _without_repeats(
    values: NDArray[np.float64], times: NDArray[Any], lines: NDArray[Any], repeats: str | None
) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """In the order of the times. A gap does not repeat a sample."""
    unique, places = np.unique(times, return_inverse=True)
    present = ~np.isnan(values)
    counts = np.bincount(places, present)
    if repeats is None and counts.max() > 1:
        first, second = lines[present & (places == (counts > 1).argmax())][:2]
        raise OptionError(
            f"rows {first} and {second} have the same time; give --repeats mean or --repeats sum"
        )
    totals = np.bincount(places, np.where(present, values, 0))
    shares = np.maximum(counts, 1) if repeats == "mean" else 1
    return np.where(counts > 0, totals / shares, np.nan), unique
