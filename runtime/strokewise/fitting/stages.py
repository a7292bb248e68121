"""One fit of a given count: the passes, and then a list of stages that finish each drawing."""

from collections.abc import Callable
from dataclasses import replace

from strokewise.backends.protocol import RefitGoal
from strokewise.commands.display_list import DisplayList
from strokewise.custom.scoring import StandIn
from strokewise.fitting.extraction import extract
from strokewise.fitting.paths import grow_paths
from strokewise.fitting.placing import place_commands
from strokewise.fitting.refit import refit
from strokewise.fitting.settings import Context, Settings
from strokewise.fitting.variation import vary_colors
from strokewise.images.target import Target
from strokewise.support.log import logger
from strokewise.support.pixels import scaled

# Shapes are no finer than a few pixels, so a tiny image is also tried enlarged. That pays where a
# command has fewer pixels than this, and sooner with transparency, whose edges must be exact.
TINY_SIDE, ENLARGEMENT, CROWDED_PIXELS = 64, 4, {False: 4, True: 16}

Stage = Callable[[DisplayList, Target, Context], DisplayList]


def finish(drawing: DisplayList, target: Target, context: Context) -> DisplayList:
    """Steps 4 and 5."""
    for stage in logged(stages_for(target, context.settings)):
        drawing = stage(drawing, target, context)
    return drawing


def logged(stages: list[Stage]) -> list[Stage]:
    logger.debug("stages: place_commands, %s", ", ".join(stage.__name__ for stage in stages))
    return stages


def stages_for(target: Target, settings: Settings) -> list[Stage]:
    stages: list[Stage] = [grow_paths, extract] if settings.points else [extract]
    if settings.effort.name == "raw":
        return [*stages, refit_paints] if settings.sparsity else stages
    # With `over`, the sweeps have done what a refit would, unless the shapes have changed since.
    approximate = any(isinstance(basis, StandIn) and basis.approximate for basis in settings.bases)
    has_changed = approximate or _is_rounded_late(target, settings)
    if settings.sparsity or settings.blend == "add" or has_changed:
        stages.append(refit_paints)
    is_crowded = target.area < CROWDED_PIXELS[target.transparent] * settings.count
    if is_crowded and max(target.size) <= TINY_SIDE and target.work_size == target.size:
        stages.append(try_enlarged)
    return [*stages, vary_colors] if settings.variation else stages


def refit_paints(drawing: DisplayList, target: Target, context: Context) -> DisplayList:
    goal = refit_goal(target, context)
    return refit(drawing, target, context.backend, goal, context.settings.under)


def refit_goal(target: Target, context: Context) -> RefitGoal:
    settings = context.settings
    keeps_colors = settings.quantisation.is_coarse and not _is_rounded_late(target, settings)
    colors = not (settings.palette or keeps_colors)
    return RefitGoal(colors, settings.sparsity, settings.alpha or 0, context.monitor.check)


def try_enlarged(drawing: DisplayList, target: Target, context: Context) -> DisplayList:
    if not (error := context.backend.error(drawing, target, weighted=True)):
        return drawing
    larger, context = (
        target.resized(scaled(target.size, ENLARGEMENT)),
        context.part(1, 1).changed(variation=0),
    )
    finer = finish(place_commands([larger], context)[0], larger, context)
    is_better = context.backend.error(finer, target, weighted=True) < error
    return replace(finer, work_size=target.work_size) if is_better else drawing


def _is_rounded_late(target: Target, settings: Settings) -> bool:
    return settings.quantisation.is_coarse and settings.is_large(target.area)
