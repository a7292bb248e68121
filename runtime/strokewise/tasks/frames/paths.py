"""Following with the basis `path`: a short descent for each frame."""

from dataclasses import replace

import numpy as np

from strokewise.commands.table import Paints
from strokewise.fitting.descent import descend
from strokewise.fitting.paths import grow_paths, new_paths
from strokewise.fitting.placing import place_commands
from strokewise.fitting.settings import Context
from strokewise.images.target import Target
from strokewise.tasks.frames.cast import NEW, PRESENCES, SETTLED, Cast
from strokewise.tasks.frames.step import CARRIED, LOOSE, Shown, Step, shifted

STEPS = {"oneshot": 6, "fast": 10, "normal": 20, "best": 80}


class Paths:
    def start(self, frame: Target, cast: Cast, context: Context) -> Shown:
        drawing = grow_paths(place_commands([frame], context)[0], frame, context)
        return Shown(drawing, cast.with_more(len(drawing), SETTLED))

    def follow(self, shown: Shown, step: Step) -> Shown:
        (drawing, cast), geometry = shown, shown.drawing.geometry
        live = step.live_shares(geometry)
        # No threshold holds the background, so it is left as it is.
        context = step.context.changed(background=drawing.background)
        frozen = cast.are_leaving | cast.are_arriving | (live <= LOOSE)
        drawing = replace(
            drawing, geometry=shifted(geometry, step.shifts(geometry), live > CARRIED)
        )
        steps = STEPS[context.settings.effort.name]
        # Paths that were all but right can only have been shaken.
        tries = (descend(drawing, step.target, n, True, context, frozen) for n in (0, steps))
        drawing = min(tries, key=lambda each: each.error).drawing

        more = context.changed(count=len(drawing) + step.most_new(shown, frozen))
        new = new_paths(drawing, step.target, more)
        worths = descend(new.after(drawing), step.target, 0, True, context).worths
        old_worths, new_worths = np.split(worths, [len(drawing)])
        cast, are_kept = step.exchange(Shown(drawing, cast), old_worths, new.geometry, new_worths)
        new = new.take(are_kept)
        new = replace(new, paints=Paints(new.paints.colors, PRESENCES[NEW] * new.paints.alphas))
        return Shown(drawing.with_commands_of(drawing, new), cast.with_more(len(new)))
