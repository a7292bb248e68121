"""A drawing on its sheet of paper, which is the page with its bleed."""

import math
from dataclasses import replace
from typing import NamedTuple

from strokewise.commands.display_list import DisplayList
from strokewise.support.errors import OptionError
from strokewise.support.pages import Page, Placement


class Sheet(NamedTuple):
    width: float
    height: float
    bleed: float
    placement: Placement  # From the sheet's corner.


def on_sheet(drawing: DisplayList, page: Page | None) -> tuple[DisplayList, Sheet | None]:
    """Where the picture meets the page's edge, its canvas grows to fill the bleed."""
    if drawing.plot and page:
        raise OptionError("a plot has its own page; plot again for another, so that the nib stays")
    if (page := drawing.plot.page if drawing.plot else page) is None:
        return drawing, None
    width, height, _, bleed, _ = page.for_picture(drawing.size)
    x, y, scale = page.placement(drawing.size)
    across, down = (math.ceil(bleed / scale) * (gap < 1e-6) for gap in (x, y))
    if across or down:
        drawing = replace(
            drawing, width=drawing.width + 2 * across, height=drawing.height + 2 * down
        )
        drawing = replace(drawing, geometry=drawing.geometry.moved(across, down))
    placement = Placement(x + bleed - across * scale, y + bleed - down * scale, scale)
    return drawing, Sheet(width + 2 * bleed, height + 2 * bleed, bleed, placement)
