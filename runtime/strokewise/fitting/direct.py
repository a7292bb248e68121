"""The usual fit, whose commands the kernels round and measure for a whole batch at once."""

from collections.abc import Sequence

from strokewise.backends.protocol import for_each_image
from strokewise.commands.display_lists import DisplayLists
from strokewise.fitting import stages
from strokewise.fitting.extraction import measured_stack, precision_for
from strokewise.fitting.passes import fitted_batch
from strokewise.fitting.placing import context_for
from strokewise.fitting.refit import refit_stack
from strokewise.fitting.settings import Context, Settings
from strokewise.images.target import Target


def is_direct(target: Target, settings: Settings) -> bool:
    """Other fits take steps that differ from one image to the next."""
    return not (
        settings.has_goal
        or settings.points
        or settings.has_facets
        or settings.variation
        or settings.start is not None
        or settings.is_large(target.area)
        or any(basis.is_own for basis in settings.bases)
        or stages.try_enlarged in stages.stages_for(target, settings)
    )


def fit_direct(targets: Sequence[Target], context: Context) -> DisplayLists:
    """The targets are alike in transparency. They are single images, or one stack."""
    settings, backend, _ = context = context_for(targets[0].transparent, context)
    refits = stages.refit_paints in stages.logged(stages.stages_for(targets[0], settings))

    def work(rows: Sequence[int]) -> list[DisplayLists]:
        part = targets[rows[0] : rows[-1] + 1]
        if targets[0].count > 1:
            part = [targets[0].take(slice(rows[0], rows[-1] + 1))]
        batch, _ = fitted_batch(part, context)
        precisions = for_each_image([precision_for(target, settings) for target in part], part)
        drawings = backend.saved(batch, part, settings.bases, precisions, not refits)
        if not refits:
            return [drawings]
        if len(part) == 1:
            return [refitted(drawings, part[0])]
        return [refitted(drawings.take(slice(n, n + 1)), image) for n, image in enumerate(part)]

    def refitted(drawings: DisplayLists, target: Target) -> DisplayLists:
        drawings = refit_stack(drawings, target, backend, stages.refit_goal(target, context))
        return measured_stack(drawings, target, backend)

    count, largest = sum(t.count for t in targets), max(t.area for t in targets)
    parts = backend.together(work, range(count), largest)
    return parts[0] if len(parts) == 1 else DisplayLists.joined(parts)
