"""The `pen` basis, and what makes a drawing of it a plot."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.commands.table import Geometry
from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_PATH_NUMBERS, MAX_PENS
from strokewise.support.pages import Page, checked_page
from strokewise.support.pixels import Color


class Plot(NamedTuple):
    page: Page
    pens: tuple[Color, ...]  # From the lightest.

    def to_json(self) -> dict[str, Any]:
        return {"page": self.page[:2], "margin": self.page.margin, "pens": self.pens}

    @classmethod
    def from_json(cls, entry: Any) -> "Plot":
        try:
            page, pens = checked_page(entry["page"], entry["margin"]), entry["pens"]
            if page is None or not 1 <= len(pens) <= MAX_PENS:
                raise ValueError(f"it must have a page, and 1 to {MAX_PENS} pens")
            return cls(page, tuple(map(checks.rgb, pens)))
        except (OptionError, TypeError, ValueError) as error:
            raise ValueError(f"its plot is damaged: {error}") from None


def pen_length(params: Any) -> int:
    length = len(params) if isinstance(params, list | tuple | np.ndarray) else 0
    if not 5 <= length <= MAX_PATH_NUMBERS or length % 2 == 0:
        raise ValueError("must be x and y of two points or more, and then a width")
    return length


def has_pens(geometry: Geometry) -> bool:
    return any(basis.is_pen for basis in geometry.used())


def distances(geometry: Geometry) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For commands that are all pens: the length of each, and the way from each to the next."""
    points = np.delete(geometry.numbers, geometry.offsets[1:] - 1).view(complex)
    firsts = (geometry.offsets - np.arange(len(geometry.offsets))) // 2
    travelled = np.r_[0, abs(np.diff(points)).cumsum()]
    starts, ends = travelled[firsts[:-1]], travelled[firsts[1:] - 1]
    return ends - starts, starts[1:] - ends[:-1]
