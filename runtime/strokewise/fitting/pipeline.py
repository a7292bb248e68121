"""From images to measured drawings. Each step here is one file further down."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.custom.scoring import naming_failures
from strokewise.fitting import error_goal
from strokewise.fitting.attempts import Attempts
from strokewise.fitting.budget import Budget
from strokewise.fitting.direct import fit_direct, is_direct
from strokewise.fitting.error_goal import is_missed
from strokewise.fitting.extraction import measured
from strokewise.fitting.facets import require_enough_facets
from strokewise.fitting.placing import place_commands
from strokewise.fitting.settings import WHOLE_COMMANDS, WHOLE_PIXELS, Context, Settings, is_large
from strokewise.fitting.stages import finish
from strokewise.images.reading import ImageSource
from strokewise.images.target import Target, measured_size
from strokewise.images.toning import toned
from strokewise.support.errors import ImageError, OptionError
from strokewise.support.log import logger
from strokewise.support.pixels import Size

FittedGroup = tuple[list[int], DisplayLists | list[DisplayList]]  # With their places.


def read(image: ImageSource, context: Context) -> Target:
    """At the work size, with its weights, and checked against the settings."""
    settings, backend, _ = context
    size = partial(read_size, settings)
    return prepared(backend.read(image, size, settings.background, settings.max_pixels), context)


def prepared(target: Target, context: Context) -> Target:
    settings, backend, _ = context
    if settings.transparent:
        target = replace(target, transparent=True)
    if target.transparent and settings.blend == "add":
        raise ImageError(
            "the image has transparency, which blend 'add' cannot keep; give a background"
        )
    if (start := settings.start) is not None and start.size != target.size:
        raise ImageError(
            f"start is {start.width} by {start.height}, and the image is "
            f"{target.size[0]} by {target.size[1]}"
        )
    require_enough_facets(settings, target.size)
    pixels = math.prod(settings.work_size(target.size))
    if settings.effort.name == "raw" and is_large(pixels, settings.count):
        raise OptionError(
            f"effort 'raw' works on whole images, with at most {WHOLE_COMMANDS:,} commands and "
            f"{WHOLE_PIXELS:,} pixels"
        )
    with backend.guarded():
        target = settings.weights.apply(target) if settings.weights else target
    return toned(target, settings.lighten, settings.vignette)


def read_size(settings: Settings, size: Size) -> Size:
    """A goal's attempts each have a work size of their own, and shrink this one to it."""
    if settings.target_error is not None and settings.size == "auto":
        return size
    work = settings.work_size(size)
    return max(work, measured_size(size), key=math.prod) if settings.has_goal else work


def fit_targets(targets: Sequence[Target], context: Context) -> list[DisplayList]:
    return in_order(fit_groups(targets, context))


def fit_groups(targets: Sequence[Target], context: Context) -> list[FittedGroup]:
    """Those that are alike are fitted together."""
    settings, backend, monitor = context
    groups: dict[tuple[bool, bool], list[int]] = {}
    for place, target in enumerate(targets):
        groups.setdefault((is_direct(target, settings), target.transparent), []).append(place)
    fitted: list[FittedGroup] = []
    with backend.guarded(), naming_failures(settings.bases):
        for (direct, _), places in groups.items():
            fit = fit_direct if direct else _fit_in_stages
            fitted.append((places, fit([targets[place] for place in places], context)))
    monitor.report(1)
    return fitted


def in_order(groups: list[FittedGroup]) -> list[DisplayList]:
    drawings = dict[int, DisplayList]()
    for places, found in groups:
        drawings.update(
            zip(places, found if isinstance(found, list) else found.each(), strict=True)
        )
    return [drawings[place] for place in range(len(drawings))]


def _fit_in_stages(targets: Sequence[Target], context: Context) -> list[DisplayList]:
    if context.settings.has_goal:
        return [_meet_goals(target, context) for target in targets]
    pairs = zip(place_commands(targets, context), targets, strict=True)
    return [measured(finish(d, t, context), t, context.backend) for d, t in pairs]


def _meet_goals(target: Target, context: Context) -> DisplayList:
    attempts, goal = Attempts(target, context), context.settings.target_error
    drawing = None if goal is None else error_goal.search(attempts)
    budget = None if context.settings.max_bytes is None else Budget(attempts)
    if budget and (drawing is None or is_missed(drawing.error, goal) or not budget.holds(drawing)):
        drawing = measured(budget.search(), target, context.backend)
        # A few commands may share less, and so take more bytes.
        if goal is not None and budget.holds(cut := error_goal.cut(drawing, target, context)):
            drawing = cut
    assert drawing is not None
    if goal is not None and is_missed(drawing.error, goal):
        logger.warning(error_goal.missed(goal, len(drawing), drawing.error))
    return drawing
