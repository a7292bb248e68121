"""The fits that the search for a goal makes of one target."""

import functools
import itertools
from dataclasses import replace
from typing import NamedTuple

from strokewise.commands.display_list import DisplayList
from strokewise.fitting.settings import Context, Settings
from strokewise.fitting.stages import finish, place_commands
from strokewise.images.target import Target

# Past these multiples of the last attempt's count, carrying on gave more commands than a new fit.
LEAST_KEPT, MOST_GROWTH = 0.75, 2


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
        carried = last.placed if last and _pays_to_carry(last, settings, target) else None
        context = self.context.part(*next(self._shares))
        context = context._replace(settings=replace(settings, carried=carried))
        (placed,) = place_commands([target], context)
        return Attempt(settings, placed, finish(placed, target, context))


def _pays_to_carry(last: Attempt, settings: Settings, target: Target) -> bool:
    """Whether that is no worse than starting afresh, as measured on the training images."""
    # Raw passes have their shares from the start, and a palette is picked for all its commands.
    if settings.effort.name == "raw" or isinstance(settings.palette, int):
        return False
    if settings.count < last.settings.count:
        # Only exchanges fill the gaps that deep pruning leaves. Tiles cannot tell what is weakest.
        is_near = (
            settings.effort.exchanges > 0 or settings.count >= LEAST_KEPT * last.settings.count
        )
        return is_near and not settings.is_large(target.area)
    # Its shapes were placed on fewer pixels, and only exchanges and sweeps make up for that.
    return settings.effort.exchanges > 0 and settings.count < MOST_GROWTH * last.settings.count


def first(drawing: DisplayList, count: int) -> DisplayList:
    return replace(drawing.take(slice(count)), work_size=drawing.work_size)
