"""The built-in bases, as the kernels define them."""

from typing import NamedTuple

import numpy as np

from strokewise.kernels import kernels


class Basis(NamedTuple):
    name: str
    number: int
    """Its place in the kernels' list. Files store the name."""
    kinds: str
    """A letter for each parameter: x, y, r or w (a length), or a (an angle in degrees)."""


BY_NUMBER = [Basis(name, number, kinds) for number, (name, kinds) in enumerate(kernels.bases())]
BY_NAME = {basis.name: basis for basis in BY_NUMBER}
KINDS = np.array([list(basis.kinds.ljust(kernels.MAX_PARAMS)) for basis in BY_NUMBER])  # [bases, 8]
