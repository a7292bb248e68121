"""Reads a signal from a column of a CSV or .npy file."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.errors import OptionError, SignalError, reason
from strokewise.functions.cells import MISSING, decimal_mark, looks_numeric, to_number

# Where several split the rows equally well, the first is meant: commas may be decimal marks.
DELIMITERS = "\t;|, "
SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average)\b:?", re.IGNORECASE)
LONE_NUMBER = re.compile(r"\b\d+\b")
# The layout is judged from this many rows.
SAMPLE_ROWS = 2000


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_column(data: bytes, column: str | None, decimal: str | None) -> NDArray[Any]:
    """`column` is a name, or a number from 1. `decimal` is "." or ",", where the user gave it."""
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data, column)
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise SignalError("it is neither .npy nor UTF-8 text; save it as CSV UTF-8")
    delimiter = _delimiter(text, decimal)
    rows = _rows(text, delimiter)
    sample = rows[:SAMPLE_ROWS]
    filled = Counter(i for row in sample for i, cell in enumerate(row.cells) if looks_numeric(cell))
    if not filled:
        raise SignalError("it has no column of numbers")
    numeric = sorted(i for i, count in filled.items() if 4 * count >= max(filled.values()))
    header, body = _split_header(rows, numeric, column)
    if delimiter == "," and decimal is None and _could_be_decimal_commas(body):
        # Only decimal commas give rows of one cell and of two under no header, or under one name.
        if len(header) == 1 or (
            not header and not column and any(len(row.cells) == 1 for row in body)
        ):
            return read_column(data, column, ",")
        if not header and column is None:
            raise OptionError(
                f"row {body[0].line}: {','.join(body[0].cells)!r} could be one number or two; "
                "give --decimal comma, or --column 1 or 2"
            )
    # Only the body decides, since a title or a header may hold a number too.
    numeric = [i for i in numeric if any(looks_numeric(row.cell(i)) for row in body)]
    return _values(body, _choose(column, header, numeric), delimiter, decimal, len(header))


def _rows(text: str, delimiter: str) -> list[Row]:
    """Without comments and blank rows. A lone "" is a gap: that is how a program writes one."""
    lines = [
        "" if line.lstrip().startswith("# ") or line.startswith("sep=") else line
        for line in io.StringIO(text, newline=None)
    ]
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise SignalError(f"row {reader.line_num}: {error}") from error
    return [row for row in rows if any(row.cells) or lines[row.line - 1].strip() == '""']


def _delimiter(text: str, decimal: str | None) -> str:
    start = "".join(
        line for _, line in zip(range(SAMPLE_ROWS), io.StringIO(text, newline=None), strict=False)
    )
    for delimiter in DELIMITERS:
        if delimiter == decimal == ",":
            continue
        rows = [row for row in _rows(start, delimiter) if any(map(str.isdigit, "".join(row.cells)))]
        split = [row for row in rows if len(row.cells) > 1 and any(map(looks_numeric, row.cells))]
        if delimiter == " ":  # "1 234" and "12 %" are one number each.
            split = [row for row in split if sum(map(looks_numeric, row.cells)) > 1]
        if 2 * len(split) > len(rows):
            return delimiter
    return ";" if decimal == "," else ","


def _split_header(
    rows: list[Row], numeric: list[int], name: str | None
) -> tuple[list[str], list[Row]]:
    """The header's cells, if there is one, and the rows of samples."""

    def has_number(row: Row) -> bool:
        return any(looks_numeric(row.cell(i)) or MISSING.fullmatch(row.cell(i)) for i in numeric)

    def is_setting(row: Row) -> bool:
        """Such as "Rate,100" above a table of numbers alone."""
        return (
            0 in numeric
            and bool(re.match(r"[^\W\d]", row.cell(0)))
            and not MISSING.fullmatch(row.cell(0))
        )

    first = next((i for i, row in enumerate(rows) if has_number(row) and not is_setting(row)), 0)
    cells = rows[first].cells
    # pandas numbers unnamed columns, and a header may be a year.
    numbered = len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]
    if numbered or (name in cells[1:] and not looks_numeric(cells[0]) and len(name or "") > 2):
        return cells, rows[first + 1 :]

    # A title has fewer cells than the header. Of several rows as full, one that has the wanted name
    # is the header; in a single column it is the last, and otherwise the first.
    fills = [sum(map(bool, row.cells[: len(cells)])) for row in rows[:first]]
    fullest = max(fills, default=0)
    full = [i for i in range(first) if fills[i] == fullest and not has_number(rows[i])]
    if not full:
        return [], list(itertools.dropwhile(lambda row: not has_number(row), rows))
    # Lines next to each other, with no blank row between.
    block = [i for i in full if rows[full[-1]].line - rows[i].line == full[-1] - i]
    if fullest == 1:  # "about 3.5" under a name is a faulty sample, not a second name.
        block = [i for i in block if not LONE_NUMBER.search(rows[i].cell(0))][-1:] or block[-1:]
    header = next((i for i in full if name in rows[i].cells), block[0])
    # Words under every number are units, but only where there are several numbers to a row.
    units = len(numeric) > 1 and header + 1 in full
    return rows[header].cells, rows[header + 1 + units :]


def _could_be_decimal_commas(body: list[Row]) -> bool:
    pairs = [row.cells for row in body[:SAMPLE_ROWS] if len(row.cells) > 1]
    return bool(pairs) and all(
        re.fullmatch(r"[-+]?\d[\d.]*,\d+([eE][-+]?\d+)?", ",".join(cells))
        and not re.search(r"\.(?!\d{3}\b)", cells[0])
        for cells in pairs
    )


def _choose(column: str | None, header: list[str], numeric: list[int]) -> int:
    names = {i: header[i] if i < len(header) else "" for i in numeric}
    listed = ", ".join(f"{i + 1} ({names[i]!r})" if names[i] else f"{i + 1}" for i in numeric[:12])
    if column is None:
        if len(numeric) > 1:
            raise OptionError(f"several columns have numbers: {listed}; choose one with --column")
        return numeric[0]
    wanted = column.strip()
    matches = [i for i, name in enumerate(header) if name == wanted] or [
        i for i, name in enumerate(header) if name.casefold() == wanted.casefold()
    ]
    if not matches and wanted.isdecimal() and 1 <= int(wanted) <= max(len(header), numeric[-1] + 1):
        return int(wanted) - 1
    if len(matches) != 1:
        raise OptionError(
            f"{len(matches) or 'no'} columns are called {column!r}; those with numbers are {listed}"
        )
    return matches[0]


def _values(
    body: list[Row], column: int, delimiter: str, decimal: str | None, named: int
) -> NDArray[np.float64]:
    cells = [(row.line, row.cell(column)) for row in body]
    decimal = decimal or decimal_mark(cells, "," if delimiter == ";" else None)
    width = max(named, Counter(len(row.cells) for row in body).most_common(1)[0][0])
    values = np.empty(len(body))
    for index, row in enumerate(body):
        if label := next(filter(SUMMARY.fullmatch, row.cells), None):
            raise SignalError(
                f"row {row.line}: {label!r} is a summary, not a sample; remove the row"
            )
        if any(row.cells[width:]):
            raise SignalError(f"row {row.line} has {len(row.cells)} cells, and the others {width}")
        values[index] = to_number(*cells[index], decimal)
    return values


def _read_npy(data: bytes, column: str | None) -> NDArray[Any]:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header raises many types.
        raise SignalError(reason(error)) from error
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise SignalError(f"it holds {array.dtype} of shape {array.shape}, not a column of numbers")
    table = array.reshape(-1, 1) if array.ndim == 1 or len(array) == 1 else array
    values: NDArray[Any] = table[:, _choose(column, [], list(range(table.shape[1])))]
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise SignalError(f"row {bad[0] + 1} (index {bad[0]}): {values[bad[0]]} is not a number")
    return values
