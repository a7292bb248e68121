"""Rounding that gradients pass straight through."""

from torch import Tensor


def quantise(values: Tensor, step: Tensor | float, training: bool) -> Tensor:
    """Keeps a controller to the values that its generator was shown, and off the gaps between."""
    rounded = (values / step).round() * step
    return values + (rounded - values).detach() if training else rounded
