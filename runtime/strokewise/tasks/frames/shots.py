"""Frames in, drawings out. Each shot starts afresh, and its later frames follow from the last."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from strokewise.commands.display_list import DisplayList
from strokewise.commands.table import Paints
from strokewise.custom.scoring import naming_failures
from strokewise.fitting.extraction import extract, measured
from strokewise.fitting.pipeline import prepared
from strokewise.fitting.settings import WHOLE_PIXELS, Context, Settings, resolve
from strokewise.fitting.variation import vary_colors
from strokewise.images.reading import ImageSource
from strokewise.images.target import Target
from strokewise.kernels import kernels
from strokewise.support.errors import ImageError, OptionError, TimedOut
from strokewise.support.limits import MAX_FOLLOWED_COMMANDS, MAX_FOLLOWED_PIXELS
from strokewise.support.log import logger
from strokewise.support.pixels import Size, within
from strokewise.tasks.frames.cast import GONE, Cast
from strokewise.tasks.frames.facets import Facets
from strokewise.tasks.frames.paths import Paths
from strokewise.tasks.frames.shapes import Shapes
from strokewise.tasks.frames.step import Shown, Step

# It is a cut where blocks match the last frame worse than all of these: a number of levels, a share
# of their contrast, and a multiple of how the last frame's did.
CUT_LEVELS, CUT_SHARE, CUT_RISE = 3.5, 0.6, 2
LEAST_PIXELS = 150  # For each command.


class Follower(Protocol):
    def start(self, frame: Target, cast: Cast, context: Context) -> Shown: ...
    def follow(self, shown: Shown, step: Step) -> Shown: ...


def resolve_frames(options: Mapping[str, Any]) -> Settings:
    """From all of a fit's options, each of which has passed its own check."""
    if options["effort"] == "raw":
        raise OptionError("effort 'raw' never moves a command, so it cannot follow frames")
    if (options["count"] or 0) > MAX_FOLLOWED_COMMANDS:
        raise OptionError(f"count must be at most {MAX_FOLLOWED_COMMANDS:,} for frames")
    return resolve(options)


class Shot:
    def __init__(self, first: Target, next_id: int, steadiness: float, context: Context) -> None:
        settings, self._steadiness = context.settings, steadiness
        self._kind, self._footage, self._misfit = _kind(first), kernels.Footage(first.pixels), 0.0
        self._follower: Follower = (
            Facets() if settings.has_facets else Paths() if settings.points else Shapes()
        )
        self.shown = self._follower.start(first, Cast.empty(next_id), context)
        self._palette = settings.palette
        if isinstance(settings.palette, int):  # It is picked once for each shot.
            drawing = self.shown.drawing
            ground = [drawing.background] * (settings.palette > 1 and settings.background is None)
            colors = [*drawing.paints.colors[drawing.paints.alphas > 0], *filter(None, ground)]
            self._palette = np.unique(np.rint(colors), axis=0).tolist()

    def goes_on_with(self, frame: Target) -> bool:
        if _kind(frame) != self._kind:
            return False
        before, (self._misfit, contrast) = self._misfit, self._footage.advance(frame.pixels)
        is_cut = self._misfit > max(CUT_LEVELS, CUT_SHARE * contrast, CUT_RISE * before)
        # A flat frame has no palette to keep.
        return not is_cut and not (self._palette == [] and self._is_live(frame))

    def follow(self, frame: Target, context: Context) -> None:
        drawing, cast = self.shown
        context = context.changed(palette=self._palette)
        step = Step(drawing, frame, self._footage, self._steadiness, context)
        later = cast.a_frame_on()
        alphas = drawing.paints.alphas * (later.presences / cast.presences)
        faded = replace(drawing, paints=Paints(drawing.paints.colors, alphas))
        self.shown = Shown(faded, later).take(later.stages != GONE)
        if self._is_live(frame):
            self.shown = self._follower.follow(self.shown, step)
        if not context.settings.has_facets:
            self.shown = self.shown.take(_can_show(self.shown.drawing))

    def _is_live(self, frame: Target) -> bool:
        return bool(self._footage.live_shares(np.array([[0, 0, *frame.work_size]]))[0])


def _kind(frame: Target) -> tuple[object, ...]:
    return frame.size, frame.transparent, frame.pixels.shape


def _can_show(drawing: DisplayList) -> Any:
    boxes = kernels.bounds(drawing.geometry.native)
    is_inside = (boxes[:, :2] < drawing.size).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
    return is_inside & (drawing.paints.alphas != 0)


def follow_frames(
    frames: Iterable[ImageSource], steadiness: float, context: Context
) -> Iterator[DisplayList]:
    settings, shot = context.settings, None
    for number, source in enumerate(frames):
        own = context.changed(seed=(settings.seed + number) % 2**64)
        own = own._replace(monitor=own.monitor.limited(settings.timeout))
        try:
            with naming_failures(settings.bases):
                frame = _read(source, own)
                if shot and shot.goes_on_with(frame):
                    shot.follow(frame, own)
                else:
                    logger.debug("a shot starts at frame %d", number)
                    shot = Shot(frame, shot.shown.cast.next_id if shot else 0, steadiness, own)
        except (ImageError, TimedOut) as error:
            raise type(error)(f"frame {number}: {error}") from error
        yield _finished(shot.shown, frame, context)


def _read(source: ImageSource, context: Context) -> Target:
    settings, backend, _ = context

    def work_size(size: Size) -> Size:
        work = settings.work_size(size)
        if settings.size == "auto":  # Every frame is swept whole, so it should suit the cache.
            return within(
                work, min(max(WHOLE_PIXELS, LEAST_PIXELS * settings.count), MAX_FOLLOWED_PIXELS)
            )
        if math.prod(work) > MAX_FOLLOWED_PIXELS:
            raise OptionError(
                f"frames are fitted at up to {MAX_FOLLOWED_PIXELS:,} pixels; give a size"
            )
        return work

    frame = backend.read(source, work_size, settings.background, settings.max_pixels)
    return prepared(frame, context)


def _finished(shown: Shown, frame: Target, context: Context) -> DisplayList:
    settings = context.settings
    drawing, cast = shown.take(np.flatnonzero(shown.drawing.paints.alphas)[: settings.count])
    # Rounding would give a fading command the one alpha that all others have.
    drawing = replace(extract(drawing, frame, context.changed(alpha=None)), ids=cast.ids)
    if settings.alpha:
        drawing.paints.alphas[cast.presences == 1] = settings.alpha
    if settings.variation:
        drawing = vary_colors(drawing, frame, context)
    return measured(drawing, frame, context.backend)
