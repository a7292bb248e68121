"""The built-in bases, as the kernels define them."""

from typing import NamedTuple

from strokewise.kernels import kernels


class Basis(NamedTuple):
    name: str
    number: int
    """Its place in the kernels' list. Files store the name."""
    kinds: str
    """A letter for each parameter: x, y, r or w (a length), or a (an angle in degrees)."""


BY_NUMBER = [Basis(name, number, kinds) for number, (name, kinds) in enumerate(kernels.bases())]
BY_NAME = {basis.name: basis for basis in BY_NUMBER}
