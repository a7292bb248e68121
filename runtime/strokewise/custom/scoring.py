"""The masks on which the kernels score a user's basis, and where they come from."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.bases.descriptor import Descriptor
from strokewise.bases.variants import Variant
from strokewise.custom import compiled
from strokewise.custom.basis import Basis
from strokewise.custom.parameters import nearest
from strokewise.custom.user_function import UserFunction
from strokewise.kernels import kernels
from strokewise.networks.bundle import GENERATOR, Bundle, Network
from strokewise.support.errors import BasisError, reason

# An untrained function is tried with this many variants for each command.
CALLS_PER_COMMAND = 2
# A compiled function is scored on masks of this side at most, since the kernels keep them all.
COMPILED_SIDE = 64


@dataclass(frozen=True, kw_only=True)
class StandIn(Descriptor):
    """A user's basis during a fit. Its real variants are drawn only once they are chosen."""

    basis: Basis
    masks: kernels.UserBasis
    approximate: bool
    """Whether the real variants may differ enough to be worth a refit."""
    compiled: Any = None  # The C function, which must outlive `masks`.

    @cached_property
    def native(self) -> kernels.UserBasis:
        return self.masks

    def variant(self, index: int) -> Variant:
        return self.basis.variant(index)


def stand_in_for(basis: Basis, bundle: Bundle | None, count: int) -> StandIn:
    if basis.is_compiled:
        return basis.once("compiled", lambda: _compiled(basis))
    if basis.function is not None and bundle is not None:
        key = bundle.description["sha256"][GENERATOR]
        return basis.once(key, lambda: _from_masks(basis, _generated_masks(basis, bundle), True))
    tried = affordable(basis, count)
    masks = (_real_mask(basis, index) for index in range(tried))
    return basis.once(("real", tried), lambda: _from_masks(basis, list(masks), False))


@contextlib.contextmanager
def naming_failures(bases: Iterable[Descriptor]) -> Iterator[None]:
    """The kernels know only which variant a compiled function failed for. Drawing it names why."""
    try:
        yield
    except kernels.DrawFailure as failure:
        index, stand_ins = int(str(failure)), [b for b in bases if isinstance(b, StandIn)]
        suspects = [each.basis for each in stand_ins if each.compiled and index < len(each.basis)]
        for basis in suspects:
            basis.draw(index)
        named = " or ".join(f"{basis.name!r} for {basis.grid[index]}" for basis in suspects)
        raise BasisError(f"basis {named} failed at a smaller size") from None


def affordable(basis: UserFunction, count: int) -> int:
    """How many variants an untrained basis is tried with."""
    if basis.function is None or basis.is_compiled:
        return len(basis)
    return min(len(basis), CALLS_PER_COMMAND * count)


def generate(basis: UserFunction, bundle: Bundle, dimensions: int) -> NDArray[np.float32]:
    """What the bundle's generator makes of every variant."""
    network = Network(bundle, GENERATOR)
    drawn = network(basis.grid.features())[0]
    if drawn.shape != (len(basis), *drawn.shape[-1:] * dimensions):
        raise network.failed(f"its output has the shape {drawn.shape}")
    return np.nan_to_num(drawn)


def _real_mask(basis: Basis, index: int) -> NDArray[np.uint8]:
    return basis.draw(index) if basis.outline else basis.variant(index).mask


def _generated_masks(basis: Basis, bundle: Bundle) -> list[NDArray[np.uint8]]:
    return list((generate(basis, bundle, 2).clip(0, 1) * 255 + 0.5).astype(np.uint8))


def on_square(mask: NDArray[np.uint8], side: int) -> NDArray[np.float32]:
    """The mask in the middle of a square that its long side fills, from 0 to 1."""
    height, width = mask.shape
    longest = 2 * max(width, height)  # Doubled, so that odd margins are whole.
    margins = [[longest // 2 - height] * 2, [longest // 2 - width] * 2]
    doubled = np.pad(mask.repeat(2, 0).repeat(2, 1), margins)
    square = Image.fromarray(doubled).resize((side, side), Image.Resampling.BOX)
    return np.asarray(square, np.float32) / np.float32(255)


def _from_masks(basis: Basis, masks: list[NDArray[np.uint8]], approximate: bool) -> StandIn:
    likeness = np.array([on_square(mask, 12).ravel() for mask in masks], float)
    variants = [kernels.Variant.from_mask(mask) for mask in masks]
    native = kernels.UserBasis(variants, nearest(likeness), basis.rotate, None)
    return StandIn(basis.name, basis=basis, masks=native, approximate=approximate)


def _compiled(basis: Basis) -> StandIn:
    basis.draw(0)  # Names what is wrong with it more clearly than the compiler would.
    names = list(basis.grid.axes)
    try:
        entry = compiled.entry_point(basis.function, names)
    except Exception as error:  # numba has many.
        raise BasisError(
            f"basis {basis.name!r} cannot be compiled: {reason(error)[:300]}"
        ) from error
    rows = np.array([list(basis.grid[i].values()) or [0] for i in range(len(basis))], float)
    source = entry.address, rows, min(basis.resolution, COMPILED_SIDE)
    neighbours = nearest(basis.grid.features())
    native = kernels.UserBasis([None] * len(basis), neighbours, basis.rotate, source)
    return StandIn(basis.name, basis=basis, masks=native, approximate=True, compiled=entry)
