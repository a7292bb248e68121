"""`plot`: lines of one nib's width, whose density gives the tone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from strokewise.backends.cpu import CpuBackend
from strokewise.bases.descriptor import PEN
from strokewise.commands.display_list import DisplayList
from strokewise.commands.pens import Plot, distances
from strokewise.commands.table import Geometry, Paints
from strokewise.fitting.extraction import measured
from strokewise.images.reading import ImageSource, read_for_fitting
from strokewise.kernels import kernels
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_COMMANDS, MAX_SQUARE_NIBS
from strokewise.support.monitor import Monitor
from strokewise.support.pages import Page, checked_page
from strokewise.support.pixels import WHITE, Color, Pixels, Size, scaled
from strokewise.support.threads import Pool
from strokewise.tasks.inks import LUMA, separated, sketched

# The tone that each round of new lines leaves unfilled, so that the first lines take the edges.
RESERVES = (0.6, 0.4, 0.25, 0.12, 0.05, *[0.0] * 10)
# From the darkest pen on. Lines of two pens that ran together would beat against each other.
PEN_DEGREES = (0, 35, -35, 70, -70, 18, -18, 52, -52, 88)
# A sketch aims at this share of its limit, and is drawn again at most so many times.
AIM, MOST_TRIES = 0.96, 4
GUIDE_BLUR = 1.3  # In nibs. Lines should not follow a finer texture.
STEPS_PER_NIB = 40  # That coordinates keep.


@dataclass(frozen=True)
class PlotSettings:
    page: Page
    nib: float
    pens: tuple[Color, ...]  # From the lightest.
    count: int
    max_length: float  # In millimetres.
    seed: int
    timeout: float | None
    max_pixels: int

    def nib_pixels(self, size: Size) -> float:
        return self.nib / self.page.placement(size).scale

    def work_size(self, size: Size) -> Size:
        """A pixel for each nib."""
        across, down = (side / self.nib_pixels(size) for side in size)
        if min(across, down) < 2:
            raise OptionError(
                f"the picture is too narrow on that page for a nib of {self.nib:g} mm"
            )
        if across * down > MAX_SQUARE_NIBS:
            least = math.ceil(100 * self.nib * math.sqrt(across * down / MAX_SQUARE_NIBS)) / 100
            raise OptionError(f"the nib is too fine for that page: it must be {least:g} mm or more")
        return scaled(size, min(1 / self.nib_pixels(size), 1))


def resolve_plot(options: Mapping[str, Any]) -> PlotSettings:
    """From all the options, each of which has passed its own check."""
    page = checked_page(options["page"], options["margin"])
    assert page is not None
    return PlotSettings(
        page,
        options["nib"],
        tuple(sorted(options["pens"], key=lambda pen: -float(LUMA @ pen))),
        options["count"] or MAX_COMMANDS,
        1000 * (options["max_length"] or math.inf),
        *(options[name] for name in ("seed", "timeout", "max_pixels")),
    )


def plot_image(
    image: ImageSource, settings: PlotSettings, pool: Pool, monitor: Monitor
) -> DisplayList:
    monitor = monitor.limited(settings.timeout)
    target = read_for_fitting(image, settings.work_size, WHITE, settings.max_pixels)
    in_nibs = scaled(target.size, 1 / settings.nib_pixels(target.size))
    picture = Image.fromarray(target.pixels).resize(in_nibs, Image.Resampling.BICUBIC)
    covers = separated(picture, settings.pens)
    guide = np.asarray(picture.convert("L").filter(ImageFilter.GaussianBlur(GUIDE_BLUR)))

    needed = sum(float(cover.sum()) for cover in covers) / 255 * settings.nib
    share = min(AIM * settings.max_length / max(needed, 1e-9), 1)
    for tries in range(MOST_TRIES):
        planes = sketched(covers, share) if share < 1 else covers
        last = 1 if settings.count == MAX_COMMANDS and share == 1 else 1 - 0.5 ** (tries + 1)
        part = monitor.part(1 - 0.5**tries, last)
        lighter = _hatched(planes, guide, target.size, settings, pool, part)
        if tries and not len(lighter):
            break
        drawing = lighter
        lengths = distances(drawing.geometry)[0] * settings.page.placement(target.size).scale
        excess = max(len(drawing) / settings.count, lengths.sum() / settings.max_length)
        if excess <= 1 / AIM:
            break
        share *= AIM / excess

    longest = np.argsort(-lengths, kind="stable")
    kept = longest[lengths[longest].cumsum() <= settings.max_length][: settings.count]
    drawing = replace(drawing.take(np.sort(kept)), work_size=target.work_size)
    drawing = measured(drawing, target, CpuBackend(pool))
    monitor.report(1)
    return drawing


def _hatched(
    planes: Sequence[Pixels],
    guide: Pixels,
    size: Size,
    settings: PlotSettings,
    pool: Pool,
    monitor: Monitor,
) -> DisplayList:
    pens, nib = settings.pens, settings.nib_pixels(size)
    decimals = math.ceil(math.log10(STEPS_PER_NIB / nib))
    inset = 2 * nib / STEPS_PER_NIB  # So that no rounding takes a line into the margin.
    sheet = np.subtract(size, 2 * inset) / nib

    def start(pen: int) -> kernels.Hatcher:
        degrees = PEN_DEGREES[(len(pens) - 1 - pen) % len(PEN_DEGREES)]
        return kernels.Hatcher(
            sheet, planes[pen], min(pens[pen]) / 255, guide, degrees, settings.seed
        )

    def hatch(pen: int) -> DisplayList:
        hatcher = start(pen)
        for reserve in RESERVES:
            monitor.check()
            hatcher.add_lines(reserve)
            hatcher.revise()
        starts, points = hatcher.finish()
        count, numbers = len(starts) - 1, (points.astype(float) * nib + inset).round(decimals)
        zeros, offsets = (
            np.zeros(count, np.int32),
            2 * starts + np.arange(count + 1, dtype=np.int32),
        )
        geometry = Geometry(
            (PEN,),
            zeros,
            zeros,
            offsets,
            np.insert(numbers.ravel(), 2 * starts[1:], float(f"{nib:.7g}")),
        )
        paints = Paints(np.tile(np.array(pens[pen], np.uint8), (count, 1)), np.ones(count))
        return DisplayList(*size, "over", WHITE, geometry, paints)

    layers = []
    for layer in pool.map(hatch, range(len(pens))):
        layers.append(layer)
        monitor.report(len(layers) / len(pens))
    plot = Plot(settings.page.for_picture(size), pens)
    return replace(layers[0].with_commands_of(*layers), plot=plot)
