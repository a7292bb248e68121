"""Cuts text into rows of cells."""

import csv
import io
import itertools
import re
from typing import NamedTuple

from strokewise.signals.tables.dates import is_date
from strokewise.signals.tables.numbers import is_number
from strokewise.support.errors import OptionError, SignalError

# Where several split the rows, the first is meant: commas may be decimal marks.
DELIMITERS = "\t;|, "
# The layout is judged from this many rows.
SAMPLE_ROWS = 2000
_COMMENT = re.compile(r'\s*"?(# |#$|sep=)')


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(text: str, names: list[str], decimal: str | None) -> tuple[list[Row], str | None]:
    """With the delimiter. The user's columns and decimal mark settle lines such as `1,5`."""
    lines = [
        "" if _COMMENT.match(line) else line.rstrip("\n")
        for line in io.StringIO(text, newline=None)
    ]
    sample = list(itertools.islice(filter(str.strip, lines), SAMPLE_ROWS))
    delimiter = _delimiter(sample, names, decimal)
    rows = _rows(lines, delimiter)
    if '"' in text:
        _check_quotes(rows, delimiter or "\t")
    return rows, delimiter


def _check_quotes(rows: list[Row], delimiter: str) -> None:
    """A stray quote makes one cell of all up to the next, and the rows between would be lost."""
    for row in rows:
        for cell in (cell for cell in row.cells if "\n" in cell):
            for line in cell.split("\n")[1:]:
                if delimiter in line and any(map(_is_value, line.split(delimiter))):
                    raise SignalError(f"row {row.line}: a quote above it has not been closed")


def _rows(lines: list[str], delimiter: str | None) -> list[Row]:
    """Without blank ones. A lone "" is a gap: that is how a program writes one."""
    ended = ((line.strip() if delimiter == " " else line) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter or "\t", skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise SignalError(f"row {reader.line_num}: {error}") from error
    return [row for row in rows if any(row.cells) or lines[row.line - 1].strip() == '""']


def _delimiter(lines: list[str], names: list[str], decimal: str | None) -> str | None:
    with_digits = [line for line in lines if re.search(r"\d", line)]
    whole = [line for line in with_digits if _is_value(line.strip())]
    for delimiter in DELIMITERS:
        rows = _rows(with_digits, delimiter)
        split = [row for row in rows if len(row.cells) > 1 and any(map(_is_value, row.cells))]
        # A title may have digits too, and in a short file there may be as many of those.
        if 2 * len(split) < len(rows) or not split:
            continue
        if len(whole) < len(split):
            return delimiter
        # Each row is also one value: `1,5`, `1 234` or `5 Jan 2024`. The header tells which.
        if not all(is_number(line.strip()) for line in whole):
            return None
        above = _rows(lines[: lines.index(whole[0])][-1:], delimiter)
        header = above[0].cells if above else []
        has_two_names = len(header) > 1 and delimiter == "," and not decimal
        if has_two_names or "2" in names or (len(header) > 1 and set(names) & set(header)):
            return delimiter
        if decimal or len(header) == 1 or not all(delimiter in line for line in whole):
            return None
        if "1" not in names:
            raise OptionError(
                f"{whole[0].strip()!r} could be one number or two; give --decimal comma or "
                "--decimal point for one, or --column 1 or --column 2"
            )
        return delimiter
    return None


def _is_value(text: str) -> bool:
    return is_number(text) or is_date(text)
