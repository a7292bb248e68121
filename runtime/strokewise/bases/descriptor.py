"""The built-in bases, as the kernels define them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.kernels import kernels


class Basis(NamedTuple):
    name: str
    number: int
    """Its place in the kernels' list. Files store the name."""
    kinds: str
    """A letter for each parameter: x, y, r or w (a length), a (degrees) or d (a variant)."""


BY_NUMBER = [Basis(name, number, kinds) for number, (name, kinds) in enumerate(kernels.bases())]
BY_NAME = {basis.name: basis for basis in BY_NUMBER}
FIGURE_KINDS = "xyrad"
_KINDS = np.array(
    [
        list(kinds.ljust(kernels.MAX_PARAMS))
        for kinds in (*(b.kinds for b in BY_NUMBER), FIGURE_KINDS)
    ]
)


def kinds_of(numbers: NDArray[np.int32]) -> NDArray[np.str_]:
    """[N, MAX_PARAMS] letters. Numbers past the built-in ones are users' bases, which are alike."""
    return _KINDS[np.minimum(numbers, len(BY_NUMBER))]
