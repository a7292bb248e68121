"""The public class for a user's own basis."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.variants import Variant
from strokewise.custom import sources
from strokewise.custom.parameters import Ranges
from strokewise.custom.user_function import UserFunction, checked_values
from strokewise.support.errors import BasisError, reason
from strokewise.support.files import FilePath, read_bytes

CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".woff")


class Basis(UserFunction):
    """A mark that fits place, scale and turn, drawn by `function(params, width, height)`.

    The function gets a dict of the parameters that `params` names, and returns coverage: an array
    of (height, width) floats from 0 to 1, or bytes, or a grey PIL image. `outline(params)` may give
    the same mark as SVG path data in the unit square. `bundle` is a folder that was trained for it.
    """

    def __init__(
        self,
        function: Callable[..., Any] | None,
        params: Ranges | None = None,
        *,
        outline: Callable[[dict[str, Any]], str] | None = None,
        name: str | None = None,
        rotate: bool = True,
        resolution: int = 128,
        bundle: FilePath | None = None,
    ) -> None:
        super().__init__(function, params, name, resolution, bundle)
        self.outline, self.rotate = outline, bool(rotate)

    @classmethod
    def from_file(
        cls, path: FilePath, characters: str = CHARACTERS, rotate: bool = True
    ) -> "Basis":
        """From an SVG's outline, the `characters` of a font, or an image as a stamp."""
        suffix = Path(path).suffix.lower()
        try:
            data = read_bytes(path)
            if suffix in FONT_SUFFIXES:
                variants = sources.font_variants(data, characters)
            else:
                read = sources.svg_variant if suffix == ".svg" else sources.stamp_variant
                variants = [read(data)]
        except ImportError:
            raise
        except Exception as error:  # Each parser has its own exceptions.
            raise BasisError(
                f"cannot make a basis of {os.fspath(path)!r}: {reason(error)}"
            ) from error
        return cls.from_variants(Path(path).stem, variants, rotate)

    @classmethod
    def from_variants(cls, name: str, variants: Sequence[Variant], rotate: bool = True) -> "Basis":
        params = {"figure": range(len(variants))}  # Bundles store this name.
        basis = cls(None, params, name=name, rotate=rotate)
        basis.grid.steps.sort(axis=0)
        basis._cache.update(enumerate(variants))
        return basis

    def variant(self, index: int) -> Variant:
        """One variant, as a drawing keeps it. The function is called once for it, at most."""
        params, outline = self.grid[index], self.outline
        if outline is None:
            return self.once(index, lambda: Variant.from_mask(self.draw(index), params))
        draw = partial(self.guarded, index, lambda: sources.path_variant(outline(params), params))
        return self.once(index, draw)

    def draw(self, index: int) -> NDArray[np.uint8]:
        size = self.resolution, self.resolution
        return self.call(index, size, lambda result: _checked_mask(result, size))


def _checked_mask(result: Any, size: tuple[int, int]) -> NDArray[np.uint8]:
    values = checked_values(result, size)
    if np.asarray(result).dtype == np.uint8 and values.max() > 1:
        values /= 255
    if values.min() <= -0.01 or not 1 / 255 <= values.max() < 1.01:
        raise ValueError(f"it returned {values.min():g} to {values.max():g}, not 0 to 1")
    return np.asarray(values.clip(0, 1) * 255 + 0.5, np.uint8)
