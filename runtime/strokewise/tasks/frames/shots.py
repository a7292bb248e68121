"""Frames in, drawings out. Each shot starts afresh, and its later frames follow from the last."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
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
# A palette is picked, and a mesh is grown, only as a shot starts. After a fade from black they must
# be made again: once the levels have spread this much more, unless the mesh had this of its count.
SPREAD_RISE, FULL_SHARE = 1.2, 0.8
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
        self._frame, self._footage, self._misfit = first, kernels.Footage(first.pixels), 0.0
        self._follower: Follower = (
            Facets() if settings.has_facets else Paths() if settings.points else Shapes()
        )
        self.shown = self._follower.start(first, Cast.empty(next_id), context)
        self._palette, is_picked = settings.palette, isinstance(settings.palette, int)
        is_short = settings.has_facets and len(self.shown.drawing) < FULL_SHARE * settings.count
        self._most_spread = SPREAD_RISE * _spread(first) + 1 if is_picked or is_short else math.inf
        if isinstance(settings.palette, int):
            drawing = self.shown.drawing
            ground = [drawing.background] * (settings.palette > 1 and settings.background is None)
            colors = [*drawing.paints.colors[drawing.paints.alphas > 0], *filter(None, ground)]
            self._palette = np.unique(np.rint(colors), axis=0).tolist() or settings.palette

    def goes_on_with(self, frame: Target) -> bool:
        if _kind(frame) != _kind(self._frame):
            return False
        before, (self._misfit, contrast) = self._misfit, self._footage.advance(frame.pixels)
        is_cut = self._misfit > max(CUT_LEVELS, CUT_SHARE * contrast, CUT_RISE * before)
        return not is_cut and (self._most_spread == math.inf or _spread(frame) <= self._most_spread)

    def follow(self, frame: Target, context: Context) -> None:
        drawing, cast = self.shown
        context = context.changed(palette=self._palette)
        frames, self._frame = (self._frame, frame), frame
        step = Step(drawing, *frames, self._footage, self._misfit, self._steadiness, context)
        later = cast.a_frame_on()
        alphas = drawing.paints.alphas * (later.presences / cast.presences)
        faded = replace(drawing, paints=Paints(drawing.paints.colors, alphas))
        self.shown = Shown(faded, later).take(later.stages != GONE)
        if step.live_share:
            self.shown = self._follower.follow(self.shown, step)
        if not context.settings.has_facets:
            self.shown = self.shown.take(_can_show(self.shown.drawing))


def _kind(frame: Target) -> tuple[object, ...]:
    return frame.size, frame.transparent, frame.pixels.shape


def _spread(frame: Target) -> float:
    return float(frame.pixels[::3, ::3, :3].std(axis=(0, 1)).mean())


def _can_show(drawing: DisplayList) -> Any:
    boxes = kernels.bounds(drawing.geometry.native)
    is_inside = (boxes[:, :2] < drawing.size).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
    return is_inside & (drawing.paints.alphas != 0)


def follow_frames(
    frames: Iterable[ImageSource], steadiness: float, context: Context
) -> Iterator[DisplayList]:
    followed = follow(read_frames(frames, context), steadiness, context)
    return (measured(finished(*each, context), each[1], context.backend) for each in followed)


@contextlib.contextmanager
def _naming(number: int) -> Iterator[None]:
    try:
        yield
    except (ImageError, TimedOut) as error:
        raise type(error)(f"frame {number}: {error}") from error


def read_frames(frames: Iterable[ImageSource], context: Context) -> Iterator[Target]:
    for number, source in enumerate(frames):
        with _naming(number):
            frame = _read(source, context)
        yield frame


def follow(
    frames: Iterable[Target], steadiness: float, context: Context
) -> Iterator[tuple[Shown, Target]]:
    settings, shot = context.settings, None
    for number, frame in enumerate(frames):
        own = context.changed(seed=(settings.seed + number) % 2**64)
        own = own._replace(monitor=own.monitor.limited(settings.timeout))
        with _naming(number), naming_failures(settings.bases):
            if shot and shot.goes_on_with(frame):
                shot.follow(frame, own)
            else:
                logger.debug("a shot starts at frame %d", number)
                shot = Shot(frame, shot.shown.cast.next_id if shot else 0, steadiness, own)
        yield shot.shown, frame


def _read(source: ImageSource, context: Context) -> Target:
    settings, backend, _ = context
    size = partial(_work_size, settings)
    frame = backend.read(source, size, settings.background, settings.max_pixels)
    # The pixels are kept until the next frame, and a camera may use its own again.
    return prepared(replace(frame, pixels=frame.pixels.copy()), context)


def _work_size(settings: Settings, size: Size) -> Size:
    work = settings.work_size(size)
    if settings.size == "auto":  # Every frame is swept whole, so it should suit the cache.
        return within(work, max(WHOLE_PIXELS, LEAST_PIXELS * settings.count))
    if math.prod(work) > MAX_FOLLOWED_PIXELS:
        raise OptionError(f"frames are fitted at up to {MAX_FOLLOWED_PIXELS:,} pixels; give a size")
    return work


def finished(shown: Shown, frame: Target, context: Context) -> DisplayList:
    """Rounded, with its ids, and not yet measured."""
    settings = context.settings
    drawing, cast = shown.take(np.flatnonzero(shown.drawing.paints.alphas)[: settings.count])
    # Rounding would give a fading command the one alpha that all others have.
    drawing = replace(extract(drawing, frame, context.changed(alpha=None)), ids=cast.ids)
    if settings.alpha:
        drawing.paints.alphas[cast.presences == 1] = settings.alpha
    return vary_colors(drawing, frame, context) if settings.variation else drawing
