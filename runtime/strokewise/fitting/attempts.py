"""The fits that the search for a goal makes of one target."""

import functools
from dataclasses import replace
from typing import NamedTuple

from strokewise.commands.display_list import DisplayList
from strokewise.fitting.settings import Context, Settings
from strokewise.fitting.stages import finish, place_commands
from strokewise.images.target import Target


class Attempt(NamedTuple):
    settings: Settings
    placed: DisplayList  # Unrounded, for the next attempt to carry on from.
    drawing: DisplayList


class Attempts:
    def __init__(self, target: Target, context: Context) -> None:
        self.target, self.context = target, context
        self._resized, self._made = functools.cache(target.resized), 0

    def make(self, settings: Settings, last: Attempt | None = None) -> Attempt:
        # Their number is not known, so each is shown as a share of the work that is left.
        rate, self._made = 0.5 if settings.max_bytes is None else 0.9, self._made + 1
        monitor = self.context.monitor.part(1 - rate ** (self._made - 1), 1 - rate**self._made)
        # Raw passes have their shares from the start, and a palette is picked for all its commands.
        if last and settings.effort.name != "raw" and not isinstance(settings.palette, int):
            context = Context(replace(settings, carried=last.placed), self.context.backend, monitor)
        else:
            context = Context(settings, self.context.backend, monitor)
        size = replace(settings, max_bytes=None).work_size(self.target.size)
        target = self._resized(min(size, self.target.work_size))
        (placed,) = place_commands([target], context)
        return Attempt(settings, placed, finish(placed, target, context))


def first(drawing: DisplayList, count: int) -> DisplayList:
    return replace(drawing.take(slice(count)), work_size=drawing.work_size)
