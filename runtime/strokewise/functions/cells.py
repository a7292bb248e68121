"""Numbers as spreadsheets write them."""

import math
import re
from collections.abc import Sequence

from strokewise.errors import OptionError, SignalError

MISSING = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|none|#\S+[!?]|#n/a|[-?.]+", re.IGNORECASE)

_SPACES = " '\u00a0\u202f\u2019"
_NUMERIC = re.compile(rf"[-+\u2212]?(\d+([.,{_SPACES}]\d{{3}})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_WITH_MARK = {
    mark: re.compile(
        rf"[-+\u2212]?((\d+|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(group + _SPACES))
    for mark, group in (".,", ",.")
}


def looks_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def decimal_mark(cells: Sequence[tuple[int, str]], usual: str | None) -> str:
    """The mark that a column's cells, with their rows, use. `usual` is what its delimiter hints."""
    unclear = None
    for line, cell in cells:
        marks = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
        # 1.234 is an ordinary decimal, unless the file is of the kind that has decimal commas.
        if marks and ("." if usual else ",") in cell:
            unclear = unclear or (line, cell)
    if unclear:
        raise OptionError(
            f"row {unclear[0]}: {unclear[1]!r} could be a decimal or have a thousands separator; "
            "give --decimal point or --decimal comma"
        )
    return usual or "."


def to_number(line: int, cell: str, decimal: str) -> float:
    if not cell:
        raise SignalError(f"row {line} has no value; fill the gap or remove the row")
    if _WITH_MARK[decimal].fullmatch(cell):
        value = float(cell.translate(_PLAIN[decimal]))
        if math.isfinite(value):
            return value
    elif looks_numeric(cell):
        raise SignalError(f"row {line}: {cell!r} does not have the decimal mark {decimal!r}")
    raise SignalError(f"row {line}: {cell[:40]!r} is not a number")
