"""The fits that the search for a goal makes of one target."""

import functools
import itertools
from dataclasses import replace
from typing import NamedTuple

from strokewise.commands.display_list import DisplayList
from strokewise.fitting.placing import place_commands
from strokewise.fitting.settings import Context, Settings
from strokewise.fitting.stages import finish
from strokewise.images.target import Target

# With this many times more or fewer commands than the last attempt, a new fit is the better one.
MOST_CHANGE = 2


class Attempt(NamedTuple):
    settings: Settings
    placed: DisplayList  # Unrounded, for a later attempt to carry on from.
    drawing: DisplayList


class Attempts:
    def __init__(self, target: Target, context: Context) -> None:
        self.target, self.context = target, context
        self._resized = functools.cache(target.resized)
        # Their number is not known, so each is shown as a share of the work that is left.
        rate = 0.5 if context.settings.max_bytes is None else 0.9
        self._shares = itertools.pairwise(1 - rate**n for n in itertools.count())

    def make(self, settings: Settings, last: Attempt | None = None) -> Attempt:
        size = replace(settings, max_bytes=None).work_size(self.target.size)
        target = self._resized(min(size, self.target.work_size))
        context = self.context.part(*next(self._shares))._replace(settings=settings)
        if last and may_carry_on(settings):
            context = _carrying_on(last, target, context)
        (placed,) = place_commands([target], context)
        return Attempt(settings, placed, finish(placed, target, context))


def may_carry_on(settings: Settings) -> bool:
    """Only exchanges fit old shapes to a new count, and a palette is picked for all commands."""
    return settings.effort.exchanges > 0 and not isinstance(settings.palette, int)


def _carrying_on(last: Attempt, target: Target, context: Context) -> Context:
    """Where that was no worse than a new fit, on the training images. Tiles cannot prune."""
    settings, growth = context.settings, context.settings.count / last.settings.count
    least = 1 if settings.is_large(target.area) else 1 / MOST_CHANGE
    if not least <= growth < MOST_CHANGE:
        return context
    # What is left of a fit has few gaps, and half the exchanges fill them.
    fewer = replace(settings.effort, exchanges=settings.effort.exchanges // 2)
    return context.changed(carried=last.placed, effort=fewer if growth < 1 else settings.effort)


def first(drawing: DisplayList, count: int) -> DisplayList:
    return replace(drawing.take(slice(count)), work_size=drawing.work_size)
