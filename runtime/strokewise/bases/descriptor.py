"""All that the library knows of a basis. The built-in ones describe themselves in csrc/shapes."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.bases.variants import Variant
from strokewise.kernels import kernels
from strokewise.support.limits import MAX_NUMBER, MAX_VARIANTS


@dataclass(frozen=True)
class Descriptor:
    """The defaults are those of a user's basis."""

    name: str
    kinds: str = "xyra"
    """Each parameter's unit: x, y, r or w (a length), a (degrees) or s (a share)."""
    verbs: str = ""
    """Its path. Each verb takes the next few of the path's numbers.

    M, L, Q, C, H and V are SVG's. In place of those, O is a circle (cx, cy, r), and E an ellipse
    and B a box (cx, cy, rx, ry), which R may turn about its centre. A last W is the width of a
    round pen that draws the path. With none it is filled. P is the `path` basis, whose numbers have
    their own verbs among them. I is `pen`: a line of ink through all of its points. A last F is the
    share of each radius over which an ellipse fades out.
    """
    form: str = "pose"
    """How a controller proposes it."""
    version: int = 1
    """The first version of the drawing format that has it."""
    number: int | None = None
    """A built-in one's place in the kernels' registry. Files store the name."""
    variants: tuple[Variant, ...] = field(default=(), hash=False, repr=False)

    @property
    def is_own(self) -> bool:
        return self.number is None

    @property
    def is_path(self) -> bool:
        return self.verbs == "P"

    @property
    def is_pen(self) -> bool:
        return self.verbs == "IW"

    @property
    def is_soft(self) -> bool:
        return self.verbs.endswith("F")

    @property
    def is_listed(self) -> bool:
        """In the kernels' registry, so that a controller can propose it and a GPU can draw it."""
        return self.number is not None and self.number >= 0

    def verbs_for(self, length: int) -> str:
        """Of a command that has so many numbers."""
        return "M" + "L" * (length // 2 - 1) + "W" if self.is_pen else self.verbs

    @property
    def width(self) -> int:
        """Of a command's `params` and of a controller's proposal, which end with any variant."""
        return len(self.kinds) + self.is_own

    @cached_property
    def native(self) -> int | kernels.UserBasis:
        if self.number is not None:
            return self.number
        natives = [variant.native for variant in self.variants]
        return kernels.UserBasis(natives, [[]] * len(natives), True, None)

    def variant(self, index: int) -> Variant:
        return self.variants[index]

    def path(self, params: NDArray[np.float64]) -> NDArray[np.float64]:
        """The numbers for the verbs, with a row for each command."""
        return kernels.path(cast(int, self.number), params) if self.is_listed else params

    def __reduce__(self) -> tuple[Any, ...]:
        return Descriptor, tuple(getattr(self, each.name) for each in fields(Descriptor))

    def to_json(self) -> dict[str, Any]:
        return {"variants": [variant.to_json() for variant in self.variants]}

    @classmethod
    def from_json(cls, name: str, entry: Any) -> "Descriptor":
        try:
            if not 1 <= len(entry["variants"]) <= MAX_VARIANTS:
                raise ValueError(f"it must have 1 to {MAX_VARIANTS:,} variants")
            return cls(name, variants=tuple(map(Variant.from_json, entry["variants"])))
        except (*_DAMAGE, Image.DecompressionBombError) as error:
            raise ValueError(f"the basis {name!r} is damaged: {error}") from error


def ranges_of(kinds: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least and the greatest of each parameter."""
    codes = np.frombuffer(kinds.encode(), np.uint8)
    is_share = codes == ord("s")
    is_unsigned = is_share | (codes == ord("r")) | (codes == ord("w"))
    return np.where(is_unsigned, 0, -MAX_NUMBER), np.where(is_share, 1, MAX_NUMBER)


# What a wrong type in the JSON raises, and what Pillow does for a damaged mask.
_DAMAGE = AttributeError, KeyError, TypeError, ValueError, OSError, SyntaxError
BUILT_IN = {facts[0]: Descriptor(*facts, number) for number, facts in enumerate(kernels.bases())}
# These have no controller, and their commands have any length: see commands/paths.py.
PATH = Descriptor("path", kinds="", verbs="P", version=3, number=kernels.PATH)
PEN = Descriptor("pen", kinds="", verbs="IW", version=3, number=kernels.PEN)
SOFT_ELLIPSE = Descriptor("soft-ellipse", "xyrras", "ERF", version=4, number=kernels.SOFT_ELLIPSE)
NAMED = BUILT_IN | {basis.name: basis for basis in (PATH, PEN, SOFT_ELLIPSE)}
"""The bases that a drawing can name without defining them."""
