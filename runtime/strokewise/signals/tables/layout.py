"""Finds a table's header and its rows of samples, among titles, units, totals and notes."""

import re
from collections import Counter
from typing import NamedTuple

from strokewise.signals.tables.dates import CLOCK, is_date
from strokewise.signals.tables.numbers import MISSING, is_number
from strokewise.signals.tables.rows import SAMPLE_ROWS, Row
from strokewise.support.errors import OptionError, SignalError

NUMBER, DATE, TIME_OF_DAY, TEXT = "number", "date", "time of day", "text"
# What programs write in place of a number. Such a cell is never a name.
FAULT = re.compile(r"[-+]?inf(inity)?|#\S+[!?]", re.IGNORECASE)
SUMMARY = re.compile(
    r"\b((sub)?total(s|e|es|i)?|sum|mean|average|avg|median|gesamt\w*|summe|totaal|somme|moyenne)\b"
    r"|^(max(imum)?|min(imum)?|count|ytd|std|stdev|std dev)\W*$",
    re.IGNORECASE,
)


class Table(NamedTuple):
    header: list[str]
    body: list[Row]
    kinds: list[str | None]
    """What most of each column's cells are. None where all are gaps."""
    is_chosen: bool
    """Whether the user said which rows are samples."""

    def cells(self, column: int) -> list[tuple[int, str]]:
        return [(row.line, row.cell(column)) for row in self.body]

    def label(self, column: int) -> str:
        name = self.header[column] if column < len(self.header) else ""
        return f"{column + 1} ({name!r})" if name else f"{column + 1}"

    def lines(self, first: int = 0, last: int = -1) -> str:
        return f"{self.body[first].line}-{self.body[last].line}"


def kind_of(cell: str) -> str | None:
    if is_number(cell) or FAULT.fullmatch(cell):
        return NUMBER
    if MISSING.fullmatch(cell):
        return None
    return DATE if is_date(cell) else TIME_OF_DAY if CLOCK.fullmatch(cell) else TEXT


def find_table(rows: list[Row], names: list[str], lines: range | None, by_spaces: bool) -> Table:
    """`names` are those that the user gave for columns, which mark the header."""
    body = rows if lines is None else [row for row in rows if row.line in lines]
    kinds = _kinds(body)
    if NUMBER not in kinds and DATE not in kinds:
        raise SignalError("it has no column of numbers" + " in those rows" * (lines is not None))
    if lines is not None:
        above = [row for row in rows if row.line < body[0].line]
        named = [row for row in above if _has_name(row, names)]
        header = (named or above)[-1].cells if above else []
        return _checked(Table(header, body, kinds, True), by_spaces)

    def has_value(row: Row) -> bool:
        found = zip(kinds, map(kind_of, row.cells), strict=False)
        return any(kind == own for kind, own in found if kind in (NUMBER, DATE))

    def is_sample(row: Row) -> bool:
        """Not `Rate,100` above a table of numbers, nor `date,2024` above dates."""
        found = list(zip(kinds, map(kind_of, row.cells), strict=False))
        return has_value(row) and found[0] not in ((NUMBER, TEXT), (DATE, TEXT))

    first = next((i for i, row in enumerate(rows) if is_sample(row)), 0)
    cells = rows[first].cells
    is_numbered = len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]  # By pandas.
    if is_numbered or any(name in cells and _is_only_a_name(name, kinds) for name in names):
        first += 1
    header, first = _header(rows[:first], names, kinds)
    last = len(rows)  # Notes may follow, after a blank row.
    while last > first and not has_value(rows[last - 1]):
        last -= 1
    while 0 < last < len(rows) and (
        rows[last].line == rows[last - 1].line + 1 or kind_of(rows[last].cell(0)) != TEXT
    ):
        last += 1
    if first >= last:
        raise SignalError("it has no rows of samples")
    return _checked(Table(header, rows[first:last], _kinds(rows[first:last]), False), by_spaces)


def _has_name(row: Row, names: list[str]) -> bool:
    return not set(map(str.casefold, names)).isdisjoint(map(str.casefold, row.cells))


def _is_only_a_name(name: str, kinds: list[str | None]) -> bool:
    return not (name.isdecimal() and int(name) <= len(kinds))


def _kinds(rows: list[Row]) -> list[str | None]:
    """By the later rows where kinds tie, since titles come first."""
    sample = rows[:: 1 + len(rows) // SAMPLE_ROWS]
    width = Counter(len(row.cells) for row in reversed(sample)).most_common(1)[0][0] if rows else 0
    width = max([width, *(len(row.cells) for row in sample[:1] if len(rows) > 1)])
    kinds = []
    for column in range(width):
        counts = Counter(filter(None, (kind_of(row.cell(column)) for row in reversed(sample))))
        counts[TEXT] /= 4  # type: ignore[assignment]  # Headers and faults count for less.
        kind, count = counts.most_common(1)[0]
        kinds.append(kind if count else None)
    return kinds


def _header(above: list[Row], names: list[str], kinds: list[str | None]) -> tuple[list[str], int]:
    """Its cells, and the place of the first row under it and its units.

    Rows between that and the first number are samples, whose fault is then named.
    """

    def fill(row: Row) -> int:
        return sum(kind_of(cell) is not None for cell in row.cells)

    # A title has fewer cells than the header, or a blank row under it.
    fullest = max(map(fill, above), default=0)
    full = [i for i, row in enumerate(above) if fullest and fill(row) == fullest]
    if not full:
        return [], 0
    block = [i for i in full if above[full[-1]].line - above[i].line == full[-1] - i]
    worded = [i for i in block if not any(map(is_number, above[i].cells))] or block[-1:]
    if fullest == 1:  # "about 3.5" under a name is a faulty sample, not a second name.
        plain = [i for i in worded if not re.search(r"\b\d+\b", above[i].cell(0))]
        worded = (plain or worded)[-1:]
    named = (i for i in full if _has_name(above[i], names))
    place = next(named, worded[0])
    # Words or dashes under the header are units, unless they could be a sample's label and value.
    under = [kind_of(cell) for row in above[place + 1 : place + 2] for cell in row.cells]
    labels = [kind for kind, usual in zip(under, kinds, strict=False) if usual == TEXT]
    has_units = len(under) > 1 and set(under) <= {None, TEXT} and TEXT not in labels
    return above[place].cells, place + 1 + has_units


def _checked(table: Table, by_spaces: bool) -> Table:
    """With no header where its names might stand over the wrong columns."""
    filled = max((i + 1 for i, kind in enumerate(table.kinds) if kind), default=0)
    named = len(table.header)
    if named and (named < filled or (by_spaces and named > filled)):
        if 1 < named < filled and not table.is_chosen:
            row = next(row for row in table.body if any(row.cells[named:]))
            raise SignalError(
                f"row {row.line} has {len(row.cells)} cells, and the header {named}; mend that, "
                "or give --rows, and columns by number"
            )
        table = table._replace(header=[])
    width = max(len(table.header), len(table.kinds))
    words = [i for i, kind in enumerate(table.kinds) if kind == TEXT or i == 0]
    if DATE in table.kinds:  # A row that has a date is a sample, whatever else it says.
        words = [table.kinds.index(DATE)]
    summaries = []
    for row in table.body:
        # Between spaces, an empty cell would move the others along.
        if any(row.cells[width:]) or (by_spaces and len(row.cells) < filled):
            raise SignalError(f"row {row.line} has {len(row.cells)} cells, and the others {width}")
        for column in words:
            if not (label := row.cell(column))[:1].isdigit() and SUMMARY.search(label):
                summaries.append((row, label))
                break
    # Where most rows have such a word, it only names the series.
    if summaries and 2 * len(summaries) <= len(table.body) and not table.is_chosen:
        row, label = summaries[0]
        raise SignalError(
            f"row {row.line}: {label!r} is a summary, not a sample; remove it, or give --rows"
        )
    return table


def ask_rows(table: Table, place: int, value: str, what: str) -> OptionError:
    """The question for a first or last row that may be no sample."""
    without = table.lines(1, -1) if place == 0 else table.lines(0, -2)
    return OptionError(
        f"row {table.body[place].line}: {value!r} could be {what}; give --rows {without} to leave "
        f"it out, or --rows {table.lines()} if it is a sample"
    )
