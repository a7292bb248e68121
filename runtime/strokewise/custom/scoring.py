"""The masks on which the kernels score a user's basis, and where they come from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from strokewise.custom import compiled
from strokewise.custom.basis import Basis
from strokewise.custom.parameters import nearest
from strokewise.custom.user_function import BlackBox
from strokewise.kernels import kernels
from strokewise.networks.bundle import GENERATOR, Bundle
from strokewise.support.errors import BasisError, reason

# An untrained function is tried with this many variants for each command.
CALLS_PER_COMMAND = 2
# A compiled function is scored on masks of this side at most, since the kernels keep them all.
COMPILED_SIDE = 64


class Scoring(NamedTuple):
    basis: Basis
    native: kernels.Family
    approximate: bool = False
    """Whether the real figures may differ enough to be worth a refit."""
    keep_alive: Any = None


def scoring_for(basis: Basis, bundle: Bundle | None, count: int) -> Scoring:
    if basis.is_compiled:
        return basis.once("compiled", lambda: _compiled(basis))
    if basis.function is not None and bundle is not None:
        key = bundle.description["sha256"][GENERATOR]
        return basis.once(key, lambda: _from_masks(basis, _generated_masks(basis, bundle), True))
    tried = affordable(basis, count)
    return basis.once(
        ("real", tried),
        lambda: _from_masks(basis, [_real_mask(basis, i) for i in range(tried)], False),
    )


def affordable(basis: BlackBox, count: int) -> int:
    """How many variants an untrained basis is tried with."""
    if basis.function is None or basis.is_compiled:
        return len(basis)
    return min(len(basis), CALLS_PER_COMMAND * count)


def generate(basis: BlackBox, bundle: Bundle, dimensions: int) -> NDArray[np.float32]:
    """What the bundle's generator makes of every variant."""
    network = bundle.network(GENERATOR)
    try:
        (drawn,) = network(basis.variants.features())
        return np.nan_to_num(drawn).reshape(len(basis), *[drawn.shape[-1]] * dimensions)
    except Exception as error:  # ONNX Runtime's exceptions share no other base.
        raise bundle.damaged(f"{GENERATOR} failed: {reason(error)}") from error


def _real_mask(basis: Basis, index: int) -> NDArray[np.uint8]:
    return basis.draw(index) if basis.outline else basis.figure(index).mask


def _generated_masks(basis: Basis, bundle: Bundle) -> list[NDArray[np.uint8]]:
    return list((generate(basis, bundle, 2).clip(0, 1) * 255 + 0.5).astype(np.uint8))


def on_square(mask: NDArray[np.uint8], side: int) -> NDArray[np.float32]:
    """The mask in the middle of a square that its long side fills, from 0 to 1."""
    height, width = mask.shape
    longest = 2 * max(width, height)  # Doubled, so that odd margins are whole.
    doubled = np.pad(
        mask.repeat(2, 0).repeat(2, 1), [[longest // 2 - height] * 2, [longest // 2 - width] * 2]
    )
    square = Image.fromarray(doubled).resize((side, side), Image.Resampling.BOX)
    return np.asarray(square, np.float32) / np.float32(255)


def _from_masks(basis: Basis, masks: list[NDArray[np.uint8]], approximate: bool) -> Scoring:
    likeness = np.array([on_square(mask, 12).ravel() for mask in masks], float)
    figures = [kernels.Figure.from_mask(mask) for mask in masks]
    return Scoring(
        basis, kernels.Family(figures, nearest(likeness), basis.rotate, None), approximate
    )


def _compiled(basis: Basis) -> Scoring:
    basis.draw(0)  # Names what is wrong with it more clearly than the compiler would.
    names = list(basis.variants.axes)
    try:
        entry = compiled.entry_point(basis.function, names)
    except Exception as error:  # numba has many.
        raise BasisError(
            f"basis {basis.name!r} cannot be compiled: {reason(error)[:300]}"
        ) from error
    rows = np.array([list(basis.variants[i].values()) or [0] for i in range(len(basis))], float)
    source = entry.address, rows, min(basis.resolution, COMPILED_SIDE)
    family = kernels.Family(
        [None] * len(basis), nearest(basis.variants.features()), basis.rotate, source
    )
    return Scoring(basis, family, True, entry)
