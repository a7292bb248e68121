"""Pages, in millimetres, and where a picture goes on one."""

import re
import reprlib
from typing import Any, NamedTuple

from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_PAGE_MM
from strokewise.support.pixels import Size

PageSize = str | tuple[float, float]
"""A name, or a width and a height in millimetres: "300x200" or (300, 200)."""

_A_SIDES = (1189, 841, 594, 420, 297, 210, 148, 105)
NAMED = {f"a{n}": _A_SIDES[n : n + 2] for n in range(7)} | {
    "letter": (279.4, 215.9),
    "legal": (355.6, 215.9),
    "tabloid": (431.8, 279.4),
}
_NUMBER = r"(\d+(?:\.\d+)?)\s*(?:mm)?"
_SIDES = re.compile(rf"{_NUMBER}\s*[x\u00d7]\s*{_NUMBER}")


class Placement(NamedTuple):
    """Of a picture, from the page's corner."""

    x: float
    y: float
    scale: float  # Millimetres for each pixel.


class Page(NamedTuple):
    width: float
    height: float
    margin: float = 0
    bleed: float = 0
    turns: bool = False  # Whether it is still to be turned to suit a picture.

    def for_picture(self, size: Size) -> "Page":
        is_upright = self.turns and size[0] <= size[1]
        width, height = (self.height, self.width) if is_upright else self[:2]
        return Page(width, height, self.margin, self.bleed)

    def placement(self, size: Size) -> Placement:
        """As large as the margins allow, and centred."""
        width, height, margin, _, _ = self.for_picture(size)
        scale = min((width - 2 * margin) / size[0], (height - 2 * margin) / size[1])
        return Placement((width - scale * size[0]) / 2, (height - scale * size[1]) / 2, scale)


def checked_page(page: Any, margin: Any = None, bleed: Any = None) -> Page | None:
    if page is None:
        if margin or bleed:
            raise OptionError("margin and bleed need a page, such as a4")
        return None
    name = page.strip().lower() if isinstance(page, str) else ""
    match = _SIDES.fullmatch(name)
    try:
        sides = NAMED.get(name) or (map(float, match.groups()) if match else page)
        width, height = (checks.real(side, 1, MAX_PAGE_MM) for side in sides)
    except (TypeError, ValueError):
        raise OptionError(
            f"page must be a0 to a6, letter, legal, tabloid, or sides of 1 to {MAX_PAGE_MM:,} mm "
            f"such as 300x200, not {reprlib.repr(page)}"
        ) from None
    margin, bleed = (
        checks.named(OptionError, what, checks.real, 0 if value is None else value, 0, most)
        for what, value, most in (("margin", margin, MAX_PAGE_MM), ("bleed", bleed, 25))
    )
    if 2 * margin >= min(width, height):
        raise OptionError(f"margins of {margin:g} mm leave no room on {width:g} by {height:g} mm")
    return Page(width, height, margin, bleed, name in NAMED)
