"""The error that a drawing is given."""

from dataclasses import replace

from strokewise.backends.protocol import Backend
from strokewise.commands.display_list import DisplayList
from strokewise.images.target import Target


def measured(drawing: DisplayList, target: Target, backend: Backend) -> DisplayList:
    """With its error from the target's reference. It is not rendered again if that is known."""
    reference = target.reference
    if drawing.error_size == reference.work_size:
        return drawing
    return replace(drawing, error=backend.error(drawing, reference), error_size=reference.work_size)
