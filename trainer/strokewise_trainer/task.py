"""What the training loop needs to know of images, or of signals."""

from typing import Any, Protocol

import numpy as np
from torch import Tensor, nn

Examples = tuple[Tensor, ...]
"""Tensors with one row for each example. The first is a network's input."""


class Task(Protocol):
    generator_steps: int
    controller_steps: int
    """How long each is trained by default."""

    @property
    def generator(self) -> nn.Module: ...

    @property
    def controller(self) -> nn.Module: ...

    def describe(self) -> dict[str, Any]:
        """The basis, its ranges and the controller's input, for bundle.json."""

    def drawings(self, count: int, rng: np.random.Generator) -> Examples:
        """Random parameters, and what the black box draws for them."""

    def generator_loss(self, drawings: Examples) -> Tensor: ...

    def residuals(
        self, count: int, rng: np.random.Generator, trained: bool, validation: bool = False
    ) -> Examples:
        """Residuals from the engine's own fits, which use the controller once it is `trained`."""

    def controller_loss(self, residuals: Examples, parsimony: float) -> Tensor: ...

    def compare(self, residuals: Examples) -> dict[str, float]:
        """Errors left by the controller's commands: through the generator, and extracted."""
