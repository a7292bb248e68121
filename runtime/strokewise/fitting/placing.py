"""Steps 2 and 3, for images of any size."""

from collections.abc import Sequence
from functools import partial

from strokewise.commands.display_list import DisplayList
from strokewise.fitting.efforts import for_transparency
from strokewise.fitting.facets import place_facets
from strokewise.fitting.large.fit import fit_large
from strokewise.fitting.passes import fit_whole
from strokewise.fitting.settings import Context
from strokewise.images.target import Target


def place_commands(targets: Sequence[Target], context: Context) -> list[DisplayList]:
    """The unrounded new commands for targets that are alike in transparency."""
    if context.settings.has_facets:
        return [place_facets(target, context) for target in targets]
    context, placed = context_for(targets[0].transparent, context), dict[int, DisplayList]()
    if whole := {n: t for n, t in enumerate(targets) if not context.settings.is_large(t.area)}:
        work, largest = partial(fit_whole, context=context), max(t.area for t in whole.values())
        fitted = context.backend.together(work, list(whole.values()), largest)
        placed = {n: each.drawing for n, each in zip(whole, fitted, strict=True)}
    return [placed[n] if n in placed else fit_large(t, context) for n, t in enumerate(targets)]


def context_for(transparent: bool, context: Context) -> Context:
    effort = context.settings.effort
    return context.changed(effort=for_transparency(effort)) if transparent else context
