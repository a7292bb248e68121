"""The steps on which a drawing's numbers lie."""

from typing import NamedTuple

from strokewise.commands.table import Geometry, Paints

# Levels that are multiples of this have one hex digit.
SHORT_COLOR_STEP = 17
# Every lattice is a multiple of this, which is exact in binary and short in decimal.
FINEST_LATTICE = 0.25


class Quantisation(NamedTuple):
    lattice: float = 0
    """Above zero, coordinates and lengths are whole multiples of it."""
    color_step: int = 1

    @property
    def is_coarse(self) -> bool:
        """Whether precision was given up for bytes."""
        return self.lattice > 0 and self.color_step == SHORT_COLOR_STEP

    @staticmethod
    def found_in(geometry: Geometry, paints: Paints) -> "Quantisation":
        """Files do not store it, and equal drawings must be written alike, so the numbers tell."""
        if (paints.colors % SHORT_COLOR_STEP).any() or (geometry.numbers % FINEST_LATTICE).any():
            return FINE
        return Quantisation(FINEST_LATTICE, SHORT_COLOR_STEP)


FINE = Quantisation()
