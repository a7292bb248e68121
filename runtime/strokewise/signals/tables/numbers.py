"""Numbers as spreadsheets write them."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from strokewise.support.errors import OptionError, SignalError

Cells = Sequence[tuple[int, str]]  # Each with its row's number.

MISSING = re.compile(r"[-+]?nan|n/?a|null|none|#n/a|[-\u2013\u2014?.]*", re.IGNORECASE)

_SPACES = " '\u00a0\u202f\u2019"
_CURRENCY = (
    r"(?:[A-Z]{1,2})?\$|[\u00a2-\u00a5\u20a0-\u20c0]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|SEK|NOK|DKK"
    r"|PLN|kr\.?|z\u0142|K\u010d"
)
_SIGN = r"[-+\u2212\u2013]"
_DIGITS = rf"(?:\d+(?:[.,{_SPACES}]\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
# Accountants put a loss in brackets, and a sign may stand on either side of its currency.
_NUMBER = re.compile(
    rf"(?P<sign>{_SIGN}|\()?\s?(?P<before>{_CURRENCY})?\s*(?P<inner>{_SIGN}|\()?(?P<digits>{_DIGITS})"
    rf"(?P<close>\))?\s?(?P<after>%|{_CURRENCY})?(?P<last>\))?"
)
# Long files are like this, and NumPy reads them ten times as fast.
_AS_PROGRAMS_WRITE = re.compile(r"-?[0-9]{1,99}(\.[0-9]+)?(e[-+][0-9]{2})?|nan")
_MAY_BE_GROUPED = re.compile(r"-?(\d+|[1-9]\d{0,2}\.\d{3})(e.*)?|nan")
_WITH_MARK = {
    mark: re.compile(
        rf"((\d+|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE].*)?"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(group + _SPACES))
    for mark, group in (".,", ",.")
}


def _parts(cell: str) -> re.Match[str] | None:
    match = _NUMBER.fullmatch(cell)
    if match is None or (match["sign"] and match["inner"]) or cell.count("(") != cell.count(")"):
        return None
    return match


def is_number(cell: str) -> bool:
    return _parts(cell) is not None


def to_numbers(cells: Cells, decimal: str | None, commas_likely: bool) -> NDArray[np.float64]:
    """A gap is NaN. 50% is 50. `commas_likely` is for the kind of file that has decimal commas."""
    texts = [cell or "nan" for _, cell in cells]
    is_plain = decimal != "," and all(map(_AS_PROGRAMS_WRITE.fullmatch, texts))
    if is_plain and (decimal or not _may_be_grouped(texts)):
        return np.array(texts, np.float64)
    parts = [(line, cell, _parts(cell)) for line, cell in cells]
    numbers = [(line, cell, match) for line, cell, match in parts if match]
    _check_units(numbers)
    decimal = decimal or _decimal_mark(numbers, commas_likely)
    values = np.full(len(parts), np.nan)
    for index, (line, cell, match) in enumerate(parts):
        if match is None and MISSING.fullmatch(cell):
            continue
        if match and not _WITH_MARK[decimal].fullmatch(match["digits"]):
            raise SignalError(f"row {line}: {cell!r} does not have the decimal mark {decimal!r}")
        if not match or math.isinf(value := float(match["digits"].translate(_PLAIN[decimal]))):
            raise SignalError(f"row {line}: {cell[:40]!r} is not a number")
        values[index] = value if (match["sign"] or match["inner"] or "+") == "+" else -value
    return values


def _may_be_grouped(texts: list[str]) -> bool:
    return "." in "".join(texts) and all(map(_MAY_BE_GROUPED.fullmatch, texts))


def _check_units(numbers: list[tuple[int, str, re.Match[str]]]) -> None:
    """A currency may be on some rows only. 0.5 among percentages may be a half or 0.5%."""
    first: dict[str, tuple[int, str]] = {}
    for line, cell, match in numbers:
        if (unit := match["before"] or match["after"] or "") or match["digits"].strip("0.,"):
            first.setdefault(unit, (line, cell))
    units = [unit for unit in first if unit or "%" in first]
    if len(units) > 1:
        (_, one), (line, other) = first[units[0]], first[units[1]]
        raise SignalError(f"row {line}: {other!r} is not in the same unit as {one!r}")


def _decimal_mark(numbers: list[tuple[int, str, re.Match[str]]], commas_likely: bool) -> str:
    unclear, has_whole = None, False
    for line, cell, match in numbers:
        digits = match["digits"]
        marks = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits)]
        if len(marks) == 1:
            return marks[0]
        if marks and ("." in digits or "," in digits):
            if unclear is None or ("," in digits and "," not in unclear[1]):
                unclear = line, cell
            commas_likely = commas_likely or bool(match["before"] or match["after"])
        else:
            has_whole = True
    # 1.234 is an ordinary decimal, except in such files, in money, or beside a plain 950.
    if unclear and ("," in unclear[1] or commas_likely or has_whole):
        raise OptionError(
            f"row {unclear[0]}: {unclear[1]!r} could be a decimal or have a thousands separator; "
            "give --decimal point or --decimal comma"
        )
    return "."
