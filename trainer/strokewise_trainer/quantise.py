"""Rounding that gradients pass straight through."""

from torch import Tensor

LARGEST_ALPHA, ALPHA_STEP = 1.5, 1 / 64


def quantise(values: Tensor, step: Tensor | float, training: bool) -> Tensor:
    """Keeps a controller to the values that its generator was shown, and off the gaps between."""
    rounded = (values / step).round() * step
    return values + (rounded - values).detach() if training else rounded


def to_alphas(raw: Tensor, training: bool) -> Tensor:
    """Rounding lets an alpha reach zero, which leaves its command out."""
    return quantise(LARGEST_ALPHA * raw.sigmoid(), ALPHA_STEP, training)
