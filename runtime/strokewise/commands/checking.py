"""Checks commands that may come from anywhere."""

import contextlib
import itertools
import reprlib
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import NAMED, PATH, PEN, Descriptor, ranges_of
from strokewise.commands.display_list import DisplayList
from strokewise.commands.paths import check_path, path_length
from strokewise.commands.pens import has_pens, pen_length
from strokewise.commands.table import Command, Geometry, Paints, offsets_of
from strokewise.support import checks
from strokewise.support.errors import DrawingError
from strokewise.support.limits import MAX_COMMANDS, MAX_NUMBER, MAX_SIDE

TOO_MANY = f"a drawing can have at most {MAX_COMMANDS:,} commands"


def checked_drawing(
    commands: Iterable[Command], own: Iterable[Descriptor], *canvas: Any
) -> DisplayList:
    width, height, background, blend = canvas
    width = checks.named(DrawingError, "width", checks.whole, width, 1, MAX_SIDE)
    height = checks.named(DrawingError, "height", checks.whole, height, 1, MAX_SIDE)
    blend = checks.named(DrawingError, "blend", checks.one_of, blend, ("over", "add"))
    if background is not None or blend == "add":
        background = checks.named(DrawingError, "background", checks.rgb, background)
    rows: list[Any] = list(itertools.islice(commands, MAX_COMMANDS + 1))
    if len(rows) > MAX_COMMANDS:
        raise DrawingError(TOO_MANY)
    names, params, colors, alphas = (list(map(itemgetter(n), rows)) for n in range(4))
    geometry = _geometry(names, params, list(own), blend)
    if has_pens(geometry) and (background is None or blend != "over"):
        raise DrawingError("a pen's ink needs a background, and blend 'over'")
    low, high = (0, 1) if blend == "over" else (-MAX_NUMBER, MAX_NUMBER)
    levels = _numbers("color", colors, 3, 0, 255, whole=True).astype(np.uint8)
    paints = Paints(levels.reshape(-1, 3), _numbers("alpha", list(zip(alphas)), 1, low, high))
    return DisplayList(width, height, blend, background, geometry, paints)


def _geometry(names: list[Any], params: list[Any], own: list[Descriptor], blend: str) -> Geometry:
    defined = {basis.name: basis for basis in own}
    if len(defined) < len(own):
        raise DrawingError("two bases have the same name")
    known = NAMED | defined  # A drawing's own definition wins over a built-in name.
    if not (set(map(type, names)) <= {str} and known.keys() >= set(names)):
        _name_fault("basis", names, lambda _, name: checks.one_of(name, known))
    places = {name: place for place, name in enumerate(dict.fromkeys([*defined, *names]))}
    bases = tuple(known[name] for name in places)
    indices = np.fromiter(map(places.get, names), np.int32, len(names))

    widths = np.array([basis.width for basis in bases], int)[indices]
    letters = np.array([basis.kinds.ljust(basis.width) for basis in bases], object)
    each = letters[indices]
    paths, pens = (
        np.flatnonzero(
            np.isin(indices, [n for n, basis in enumerate(bases) if basis is kind])
        ).tolist()
        for kind in (PATH, PEN)
    )
    for rows, length_of, last in (paths, path_length, "x"), (pens, pen_length, "w"):
        for row in rows:
            name = f"commands[{row}]: params"
            widths[row] = checks.named(DrawingError, name, length_of, params[row])
            each[row] = "x" * (widths[row] - 1) + last
    kinds = np.frombuffer((units := "".join(each)).encode(), np.uint8)
    numbers = _numbers("params", params, widths, *ranges_of(units))
    for row in paths:
        checks.named(DrawingError, f"commands[{row}]: params", check_path, params[row], blend)
    ends, is_own = widths.cumsum() - 1, indices < len(own)
    for index, basis in enumerate(own):
        given = np.where(indices == index, numbers[ends], 0)[:, None].tolist()
        _numbers("variant", given, 1, 0, len(basis.variants) - 1, whole=True)
    variants, numbers = (numbers[ends] * is_own).astype(np.int32), numbers[kinds != ord(" ")]
    return Geometry(bases, indices, variants, offsets_of(widths - is_own), numbers)


def _numbers(
    field: str, rows: list[Any], counts: Any, lows: Any, highs: Any, whole: bool = False
) -> NDArray[np.float64]:
    """The rows' numbers, end to end. Only where they look wrong are they checked one by one."""
    counts = np.full(len(rows), counts)
    if set(map(type, rows)) <= {list, tuple} and list(map(len, rows)) == counts.tolist():
        flat = list(itertools.chain.from_iterable(rows))
        if set(map(type, flat)) <= {int, float}:
            with contextlib.suppress(OverflowError):
                values = np.array(flat, np.float64)
                are_in_range = ((values >= lows) & (values <= highs)).all()
                if are_in_range and not (whole and (values % 1).any()):
                    return values

    each_low, each_high = (iter(np.broadcast_to(x, counts.sum()).tolist()) for x in (lows, highs))
    in_range: Any = checks.whole if whole else checks.real

    def check(index: int, row: Any) -> None:
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != counts[index]:
            raise ValueError(f"must be {counts[index]} numbers, not {reprlib.repr(row)}")
        for value in row:
            in_range(value, next(each_low), next(each_high))

    _name_fault(field, rows, check)
    return np.array([value for row in rows for value in row], np.float64)


def _name_fault(field: str, rows: list[Any], check: Callable[[int, Any], object]) -> None:
    for index, row in enumerate(rows):
        checks.named(DrawingError, f"commands[{index}]: {field}", check, index, row)
