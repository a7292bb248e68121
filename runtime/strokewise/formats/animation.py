"""A drawing as it is made: an animation, or a sheet of stages."""

import io
import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from strokewise.backends.render import checked_size, picture
from strokewise.commands.display_list import DisplayList
from strokewise.formats.movies import check_movie, write_movie
from strokewise.formats.movies.frames import Frame, Movie
from strokewise.formats.raster import on_white
from strokewise.support.pixels import WHITE

FRAMES = 60  # About six seconds.
LONG_SIDE = 800  # As wide as the text of a page.
# The first commands come one at a time, slowly enough to be seen.
FIRST_MS, FRAME_MS, LAST_MS = 300, 80, 2500
STAGES, STAGE_SIDE, GAP, CAPTION = 6, 512, 10, 28


def frame_counts(total: int, frames: int) -> list[int]:
    """From none to `total`. Each frame adds the same share to those before, and one at least."""
    counts = [0]
    while counts[-1] < total:
        left = max(frames - len(counts), 1)
        grown = max(counts[-1], 1) * (total / max(counts[-1], 1)) ** (1 / left)
        counts.append(min(total, max(counts[-1] + 1, round(grown))))
    return counts


def to_animation(drawing: DisplayList, file_format: str, scale: float | None = None) -> bytes:
    size = checked_size(
        drawing.size, min(1, LONG_SIDE / max(drawing.size)) if scale is None else scale
    )
    check_movie(file_format, size)
    counts = frame_counts(len(drawing), FRAMES)
    lengths = [max(FRAME_MS, FIRST_MS - 20 * index) for index in range(len(counts) - 1)]
    times = [Fraction(ms, 1000) for ms in itertools.accumulate([0, *lengths, LAST_MS])]
    whole = replace(drawing, ids=None)  # It is one shot.
    frames = map(Frame, (whole.take(slice(count)) for count in counts), times, times[1:])
    write_movie(data := io.BytesIO(), file_format, frames, Movie(size))
    return data.getvalue()


def to_stages(drawing: DisplayList, original: Image.Image | None = None) -> Image.Image:
    """Six panels: the original if given, the first ten commands, and on to all of them."""
    scale = STAGE_SIDE / max(drawing.size)
    first = min(10, max(len(drawing) // STAGES, 1))
    counts = np.geomspace(first, max(len(drawing), 1), STAGES - (original is not None))
    panels = [
        (f"{len(part):,} command{'s' * (len(part) != 1)}", on_white(picture(part, scale)))
        for part in (drawing.take(slice(n)) for n in sorted({round(count) for count in counts}))
    ]
    width, height = panels[0][1].size
    if original is not None:
        panels.insert(0, ("Original", ImageOps.fit(original, (width, height))))

    across, step_x, step_y = min(3, len(panels)), max(width, 160) + GAP, height + CAPTION
    down = math.ceil(len(panels) / across)
    sheet = Image.new("RGB", (GAP + across * step_x, GAP + down * step_y), WHITE)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for index, (caption, panel) in enumerate(panels):
        x, y = GAP + index % across * step_x, GAP + index // across * step_y
        sheet.paste(panel, (x, y))
        pen.text((x, y + height + 3), caption, fill="black", font=font)
    return sheet
