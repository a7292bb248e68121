"""`trace`: as few paths as an image needs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from strokewise.backends.cpu import CpuBackend
from strokewise.backends.tracing import Goal, traced
from strokewise.commands.display_list import DisplayList
from strokewise.fitting.extraction import measured
from strokewise.images.reading import ImageSource, read_for_fitting
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.errors import OptionError
from strokewise.support.limits import MAX_TRACED_PIXELS
from strokewise.support.log import logger
from strokewise.support.monitor import Monitor
from strokewise.support.pixels import Size, scaled, within
from strokewise.support.threads import Pool

# What "auto" works at. The first shows small print, and the second is enough for a poster.
MOST_AUTO_PIXELS, PHOTO_PIXELS = 2048**2, 400_000
# In pixels. An image with wider edges than the first is shrunk until they are the second, as an
# antialiased one's are, but not to less than that side.
BLURRED_EDGE, SHARP_EDGE, SMALLEST_SIDE = 2.1, 1.4, 128


@dataclass(frozen=True)
class TraceSettings:
    goal: Goal
    size: int | str
    timeout: float | None
    max_pixels: int

    def work_size(self, size: Size) -> Size:
        if self.size == "auto":
            return within(size, MOST_AUTO_PIXELS)
        work = size if isinstance(self.size, str) else scaled(size, min(self.size / max(size), 1))
        if math.prod(work) > MAX_TRACED_PIXELS:
            raise OptionError(f"trace works on at most {MAX_TRACED_PIXELS:,} pixels; give a size")
        return work


def resolve_trace(options: Mapping[str, Any]) -> TraceSettings:
    """From all the options, each of which has passed its own check."""
    if options["colors"] is not None and options["palette"] is not None:
        raise OptionError("give colors or palette, not both")
    colors, background = options["colors"] or options["palette"] or (), options["background"]
    goal = Goal(
        options["detail"],
        options["count"],
        *((colors, ()) if isinstance(colors, int) else (0, colors)),
        ground=None if isinstance(background, str) else background,
        has_ground=background != "none",
    )
    return TraceSettings(goal, options["size"], options["timeout"], options["max_pixels"])


def trace_image(
    image: ImageSource, settings: TraceSettings, pool: Pool, monitor: Monitor
) -> DisplayList:
    monitor, goal = monitor.limited(settings.timeout), settings.goal
    whole = read_for_fitting(image, settings.work_size, goal.ground, settings.max_pixels)
    goal = goal._replace(has_ground=goal.has_ground and not whole.transparent)
    target = _sharpened(whole) if settings.size == "auto" else whole
    monitor.check()
    tracer = kernels.Tracer(target.pixels, goal)
    poster = within(target.work_size, PHOTO_PIXELS * goal.detail)
    if settings.size == "auto" and poster != target.work_size and tracer.seems_photo():
        target = target.resized(poster)
        tracer = kernels.Tracer(target.pixels, goal)
    logger.debug("tracing at %s, %s", target.work_size, goal)
    monitor.check()
    drawing = traced(tracer, target, pool, monitor)
    drawing = measured(drawing, replace(whole, transparent=not goal.has_ground), CpuBackend(pool))
    monitor.report(1)
    return drawing


def _sharpened(target: Target) -> Target:
    _, edge_width = kernels.survey(target.pixels)
    scale = max(SHARP_EDGE / edge_width, SMALLEST_SIDE / max(target.work_size))
    if edge_width < BLURRED_EDGE or scale >= 1:
        return target
    return target.resized(scaled(target.work_size, scale))
